#include "base/dispatch.hpp"
#include "base/platform.hpp"
#include "search/collector.hpp"
#include "search/kd_tree.hpp"
#include "search/searches.hpp"
#include "similarity/points.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

/// Walks a k-d tree whose nodes know their largest offset. `fixed` is the number of Euclidean
/// dimensions where the compiler should know it, or else 0.
template <int fixed>
class KdSearch final : public Search {
 public:
  KdSearch(const Points& points, Indices columns, Runtime& runtime)
      : table_(points.table()),
        distance_(points.distance()),
        runtime_(runtime),
        memory_(runtime, "its k-d tree", kSourceAdvice),
        tree_(table_, columns, runtime),
        nodes_(tree_.nodes()),
        columns_(tree_.order()) {
    memory_.add(static_cast<double>(columns.size()) * (18 + 12 * dimensions()));
    largest_offsets_.resize(nodes_.size());
    offsets_.resize(columns.size());
    by_axis_.reserve(columns.size() * dimensions());
    for (std::size_t axis = 0; axis < dimensions(); ++axis) {
      for (Index k : columns_) by_axis_.push_back(point(k)[axis]);
    }
  }

  void set_offsets(const double* offsets) override {
    has_offsets_ = true;
    runtime_.parallel_ranges(nodes_.size(), 1024, [&](std::size_t first, std::size_t last) {
      for (std::size_t node = first; node < last; ++node) {
        if (nodes_[node].next != static_cast<Index>(node + 1)) continue;
        double largest = -kInfinity;
        for (Index j = nodes_[node].first; j < nodes_[node].last; ++j) {
          largest = std::max(largest, offsets_[j] = offsets[columns_[j]]);
        }
        largest_offsets_[node] = largest;
      }
    });
    for (auto node = static_cast<Index>(nodes_.size()); node-- > 0;) {
      if (nodes_[node].next == node + 1) continue;
      largest_offsets_[node] =
          std::max(largest_offsets_[node + 1], largest_offsets_[nodes_[node + 1].next]);
    }
  }

  void within(Span<Query> queries, const HitSink& sink) const override {
    std::vector<Hit> hits;
    for (std::size_t position = 0; position < queries.size(); ++position) {
      if (position % 64 == 63) runtime_.checkpoint();
      Query query = queries[position];
      if (!has_offsets_ && query.known_above == kInfinity &&
          query.most < static_cast<Index>(columns_.size() / 4)) {
        const double enough = query.weight * level(query.row, query.most + 1);
        query.floor = std::max(query.floor, std::nextafter(enough, -kInfinity));
      }
      hits.clear();
      collect(query, hits);
      sink(position, hits);
    }
  }

  void levels(Indices rows, int rank, int, double* out) const override {
    for (Index row : rows) *out++ = level(row, rank);
  }

 private:
  /// A node with no more points than this is scanned.
  static constexpr Index kScanned = 2 * kGroupRows;

  std::size_t dimensions() const { return fixed ? fixed : table_.dimensions; }
  const double* point(Index i) const { return table_.values + i * dimensions(); }

  double term(double difference) const {
    return !fixed && distance_.manhattan() ? std::abs(difference) : difference * difference;
  }

  double nearest_in_box(const double* from, Index node) const {
    const double *low = tree_.low(node), *high = low + dimensions();
    double sum = 0;
    for (std::size_t axis = 0; axis < dimensions(); ++axis) {
      sum += term(from[axis] - std::min(std::max(from[axis], low[axis]), high[axis]));
    }
    return sum;
  }

  double farthest_in_box(const double* from, Index node) const {
    const double *low = tree_.low(node), *high = low + dimensions();
    double sum = 0;
    for (std::size_t axis = 0; axis < dimensions(); ++axis) {
      sum += term(std::max(from[axis] - low[axis], high[axis] - from[axis]));
    }
    return sum;
  }

  void scan(const double* from, KdTree::Node box, double* AFFINITYPROP_RESTRICT out) const {
    const std::size_t pitch = columns_.size();
    const double* const values = by_axis_.data() + box.first;
    for (Index j = 0; j < box.last - box.first; ++j) {
      double sum = term(from[0] - values[j]);
      for (std::size_t axis = 1; axis < dimensions(); ++axis) {
        sum += term(from[axis] - values[axis * pitch + j]);
      }
      out[j] = sum;
    }
  }

  void collect(const Query query, std::vector<Hit>& hits) const {
    const Distance distance = distance_;
    const double* const from = point(query.row);
    const double known = distance.known_within(query);
    double offset = kInfinity, reach = 0;
    for (Index next = 0; next < static_cast<Index>(nodes_.size());) {
      const Index node = next;
      const KdTree::Node box = nodes_[node];
      const double largest = largest_offsets_[node];
      next = box.next;
      if (largest + query.known_above <= query.floor) continue;
      if (largest != offset) reach = distance.reach(query, offset = largest);
      if (nearest_in_box(from, node) > reach || farthest_in_box(from, node) < known) continue;
      if (box.last - box.first > kScanned) {
        next = node + 1;
        continue;
      }
      double separations[kScanned];
      scan(from, box, separations);
      Hit found[kScanned + 1];
      std::size_t kept = 0;
      for (Index j = box.first; j < box.last; ++j) {
        const double separation = separations[j - box.first];
        if (!distance.linear() && (separation > reach || separation < known)) continue;
        const double similarity = query.weight * distance.similarity(separation);
        found[kept] = {columns_[j], similarity};
        kept += int{similarity + offsets_[j] > query.floor} & (similarity <= query.known_above) &
                (columns_[j] != query.row);
      }
      hits.insert(hits.end(), found, found + kept);
    }
  }

  /// `leaders` holds negated separations.
  void approach(const double* from, Index node, Leaders& leaders) const {
    const KdTree::Node box = nodes_[node];
    if (box.last - box.first <= kScanned) {
      double separations[kScanned];
      scan(from, box, separations);
      for (Index j = 0; j < box.last - box.first; ++j) leaders.show(-separations[j]);
      return;
    }
    const Index children[2] = {node + 1, nodes_[node + 1].next};
    const double gaps[2] = {nearest_in_box(from, children[0]), nearest_in_box(from, children[1])};
    const bool nearer = gaps[1] < gaps[0];
    for (bool side : {nearer, !nearer}) {
      if (-gaps[side] > leaders.last()) approach(from, children[side], leaders);
    }
  }

  double level(Index row, int rank) const {
    Leaders leaders(rank);
    if (!nodes_.empty()) approach(point(row), 0, leaders);
    const double separation = -leaders.last() * (1 + Distance::kRounding);
    return separation < kInfinity ? distance_.similarity(separation) : -kInfinity;
  }

  Similarity::Coordinates table_;
  Distance distance_;
  Runtime& runtime_;
  Reservation memory_;
  KdTree tree_;
  Span<KdTree::Node> nodes_;
  Indices columns_;
  bool has_offsets_ = false;
  std::vector<double> largest_offsets_;
  /// In the order of `columns_`; `by_axis_` holds one such array for each dimension.
  std::vector<double> by_axis_, offsets_;
};

}  // namespace

std::unique_ptr<Search> kd_search(const Points& points, Indices columns, Runtime& runtime) {
  const Index fixed = points.distance().manhattan() ? 0 : points.dimensions();
  if (fixed == 2) return std::make_unique<KdSearch<2>>(points, columns, runtime);
  if (fixed == 3) return std::make_unique<KdSearch<3>>(points, columns, runtime);
  return std::make_unique<KdSearch<0>>(points, columns, runtime);
}

}  // namespace affinityprop
