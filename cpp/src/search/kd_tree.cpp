#include "search/kd_tree.hpp"

#include "base/dispatch.hpp"
#include "base/platform.hpp"

namespace affinityprop {
namespace {

inline double term(double difference, bool manhattan) {
  return manhattan ? std::abs(difference) : difference * difference;
}

}  // namespace

KdTree::KdTree(Span<double> coordinates, int dimensions, Distance distance, Indices columns,
               Runtime& runtime)
    : coordinates_(coordinates),
      dimensions_(dimensions),
      distance_(distance),
      runtime_(runtime),
      columns_(columns.begin(), columns.end()),
      by_axis_(columns.size() * dimensions),
      offsets_(columns.size()) {
  require_points(columns, static_cast<Index>(coordinates.size() / dimensions),
                 "a column's index is out of range");
  std::size_t leaves = 1;
  while (leaves * kLeaf < columns.size()) leaves *= 2;
  nodes_.resize(2 * leaves);
  boxes_.resize(nodes_.size() * 2 * dimensions_);
  nodes_[1] = {0, static_cast<Index>(columns.size()), 0};
  for (std::size_t level = 1; level <= leaves; level *= 2) {
    const std::size_t grain = 1 + 1024 * level / (columns.size() + 1);
    runtime.parallel_ranges(level, grain, [&](std::size_t first, std::size_t last) {
      for (std::size_t node = level + first; node < level + last; ++node) split(node);
    });
  }
}

void KdTree::split(std::size_t node) {
  const Index first = nodes_[node].first, last = nodes_[node].last;
  double* const lowest = &boxes_[2 * node * dimensions_];
  double* const highest = lowest + dimensions_;
  std::size_t widest = 0;
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    double low = kInfinity, high = -kInfinity;
    for (Index j = first; j < last; ++j) {
      const double value = by_axis_[axis * columns_.size() + j] = point(columns_[j])[axis];
      low = std::min(low, value);
      high = std::max(high, value);
    }
    lowest[axis] = low;
    highest[axis] = high;
    if (high - low > highest[widest] - lowest[widest]) widest = axis;
  }
  if (last - first <= kGroupRows && is_leaf(node)) return;

  // Ties go by index and each side keeps its order, so that any standard library gives this tree.
  std::vector<std::pair<double, Index>> keyed(last - first);
  for (Index j = first; j < last; ++j) {
    keyed[j - first] = {by_axis_[widest * columns_.size() + j], columns_[j]};
  }
  const Index groups = (last - first + kGroupRows - 1) / kGroupRows;
  const Index middle = first + groups / 2 * kGroupRows;
  std::nth_element(keyed.begin(), keyed.begin() + (middle - first), keyed.end());
  const std::pair<double, Index> pivot = keyed[middle - first];
  Index ends[2] = {first, middle};
  for (Index j = first; j < last; ++j) keyed[j - first].second = columns_[j];
  for (Index j = first; j < last; ++j) {
    const Index column = keyed[j - first].second;
    const double value = by_axis_[widest * columns_.size() + j];
    const bool right = (value > pivot.first) | ((value == pivot.first) & (column >= pivot.second));
    columns_[ends[right]++] = column;
  }
  if (is_leaf(node)) {
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
      for (Index j = first; j < last; ++j)
        by_axis_[axis * columns_.size() + j] = point(columns_[j])[axis];
    }
    return;
  }
  nodes_[2 * node] = {first, middle, 0};
  nodes_[2 * node + 1] = {middle, last, 0};
}

void KdTree::set_offsets(const double* offsets) {
  const std::size_t leaves = nodes_.size() / 2;
  runtime_.parallel_ranges(leaves, 256, [&](std::size_t first, std::size_t last) {
    for (std::size_t node = leaves + first; node < leaves + last; ++node) {
      double largest = -kInfinity;
      for (Index j = nodes_[node].first; j < nodes_[node].last; ++j) {
        largest = std::max(largest, offsets_[j] = offsets[columns_[j]]);
      }
      nodes_[node].largest_offset = largest;
    }
  });
  for (std::size_t node = leaves - 1; node > 0; --node) {
    nodes_[node].largest_offset =
        std::max(nodes_[2 * node].largest_offset, nodes_[2 * node + 1].largest_offset);
  }
}

template <int fixed>
double KdTree::nearest_in_box(const double* from, std::size_t node) const {
  const std::size_t dimensions = fixed ? fixed : dimensions_;
  const double* const box = &boxes_[2 * node * dimensions];
  double sum = 0;
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    const double closest = std::min(std::max(from[axis], box[axis]), box[dimensions + axis]);
    sum += term(from[axis] - closest, !fixed && distance_.manhattan());
  }
  return sum;
}

template <int fixed>
double KdTree::farthest_in_box(const double* from, std::size_t node) const {
  const std::size_t dimensions = fixed ? fixed : dimensions_;
  const double* const box = &boxes_[2 * node * dimensions];
  double sum = 0;
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    const double gap = std::max(from[axis] - box[axis], box[dimensions + axis] - from[axis]);
    sum += term(gap, !fixed && distance_.manhattan());
  }
  return sum;
}

template <int fixed>
void KdTree::leaf_separations(const double* from, const Node& leaf,
                              double* AFFINITYPROP_RESTRICT out) const {
  const std::size_t dimensions = fixed ? fixed : dimensions_, pitch = columns_.size();
  const bool manhattan = !fixed && distance_.manhattan();
  const double* const values = by_axis_.data() + leaf.first;
  for (Index j = 0; j < leaf.last - leaf.first; ++j) {
    double sum = term(from[0] - values[j], manhattan);
    for (std::size_t axis = 1; axis < dimensions; ++axis) {
      sum += term(from[axis] - values[axis * pitch + j], manhattan);
    }
    out[j] = sum;
  }
}

template <int fixed>
void KdTree::collect(const Query& given, std::vector<Hit>& hits) const {
  const Query query = given;
  const Distance distance = distance_;
  const double* const from = point(query.row);
  const double known = distance.known_within(query);
  double offset = kInfinity, reach = 0;
  std::size_t pending[64], count = 0;
  pending[count++] = 1;
  while (count) {
    const std::size_t node = pending[--count];
    const Node& box = nodes_[node];
    if (box.largest_offset + query.ceiling <= query.floor) continue;
    if (box.largest_offset != offset) reach = distance.reach(query, offset = box.largest_offset);
    if (nearest_in_box<fixed>(from, node) > reach) continue;
    if (farthest_in_box<fixed>(from, node) < known) continue;
    if (!is_leaf(node)) {
      pending[count++] = 2 * node + 1;
      pending[count++] = 2 * node;
      continue;
    }
    double separations[kLeaf];
    leaf_separations<fixed>(from, box, separations);
    Hit found[kLeaf + 1];
    std::size_t kept = 0;
    for (Index j = box.first; j < box.last; ++j) {
      const double separation = separations[j - box.first];
      if (!distance.linear() && (separation > reach || separation < known)) continue;
      const double similarity = query.weight * distance.similarity(separation);
      found[kept] = {columns_[j], similarity};
      kept += int{similarity + offsets_[j] > query.floor} & (similarity <= query.ceiling) &
              (columns_[j] != query.row);
    }
    hits.insert(hits.end(), found, found + kept);
  }
}

void KdTree::within(Span<Query> queries, const HitSink& sink) const {
  const std::size_t fixed = distance_.manhattan() ? 0 : dimensions_;
  const auto collector = fixed == 2   ? &KdTree::collect<2>
                         : fixed == 3 ? &KdTree::collect<3>
                                      : &KdTree::collect<0>;
  std::vector<Hit> hits;
  for (std::size_t position = 0; position < queries.size(); ++position) {
    if (position % 64 == 63) runtime_.checkpoint();
    hits.clear();
    if (!columns_.empty()) (this->*collector)(queries[position], hits);
    sink(position, hits);
  }
}

/// `leaders` holds negated separations.
void KdTree::approach(const double* from, std::size_t node, Leaders& leaders) const {
  if (is_leaf(node)) {
    double separations[kLeaf];
    leaf_separations<0>(from, nodes_[node], separations);
    for (Index j = 0; j < nodes_[node].last - nodes_[node].first; ++j)
      leaders.show(-separations[j]);
    return;
  }
  const double gaps[2] = {nearest_in_box<0>(from, 2 * node), nearest_in_box<0>(from, 2 * node + 1)};
  const bool nearer = gaps[1] < gaps[0];
  for (bool side : {nearer, !nearer}) {
    if (-gaps[side] > leaders.last()) approach(from, 2 * node + side, leaders);
  }
}

void KdTree::levels(Indices rows, int rank, int, double* out) const {
  for (Index row : rows) {
    Leaders leaders(rank);
    approach(point(row), 1, leaders);
    const double separation = -leaders.last() * (1 + Distance::kRounding);
    *out++ = separation < kInfinity ? distance_.similarity(separation) : -kInfinity;
  }
}

}  // namespace affinityprop
