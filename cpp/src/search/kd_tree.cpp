#include "search/kd_tree.hpp"

#include "base/common.hpp"
#include "base/dispatch.hpp"

namespace affinityprop {
namespace {

Index leaves_for(Index points) { return (points + kGroupRows - 1) / kGroupRows; }

}  // namespace

KdTree::KdTree(Similarity::Coordinates table, Indices points, Runtime& runtime)
    : dimensions_(table.dimensions), order_(points.begin(), points.end()) {
  if (points.empty()) return;
  const auto count = static_cast<Index>(points.size());
  nodes_.resize(2 * leaves_for(count) - 1);
  boxes_.resize(nodes_.size() * 2 * dimensions_);
  nodes_[0] = {0, count, static_cast<Index>(nodes_.size())};
  for (std::vector<Index> level = {0}; !level.empty();) {
    const std::size_t grain = 1 + 1024 / (nodes_[level[0]].last - nodes_[level[0]].first);
    runtime.parallel_ranges(level.size(), grain, [&](std::size_t first, std::size_t last) {
      for (std::size_t j = first; j < last; ++j) split(level[j], table.values);
    });
    std::vector<Index> children;
    for (Index node : level) {
      if (nodes_[node].next == node + 1) continue;
      children.insert(children.end(), {node + 1, nodes_[node + 1].next});
    }
    level = std::move(children);
  }
}

void KdTree::split(Index node, const double* table) {
  const auto [first, last, next] = nodes_[node];
  double* const lowest = &boxes_[2 * dimensions_ * node];
  double* const highest = lowest + dimensions_;
  std::size_t widest = 0;
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    double low = kInfinity, high = -kInfinity;
    for (Index j = first; j < last; ++j) {
      low = std::min(low, table[order_[j] * dimensions_ + axis]);
      high = std::max(high, table[order_[j] * dimensions_ + axis]);
    }
    lowest[axis] = low;
    highest[axis] = high;
    if (high - low > highest[widest] - lowest[widest]) widest = axis;
  }
  if (next == node + 1) return;

  // Ties go by index and each side keeps its order, so that any standard library gives this tree.
  std::vector<std::pair<double, Index>> keyed(last - first);
  for (Index j = first; j < last; ++j) {
    keyed[j - first] = {table[order_[j] * dimensions_ + widest], order_[j]};
  }
  const Index left_leaves = leaves_for(last - first) / 2, middle = first + left_leaves * kGroupRows;
  std::vector<std::pair<double, Index>> ranked = keyed;
  std::nth_element(ranked.begin(), ranked.begin() + (middle - first), ranked.end());
  const auto [pivot, pivot_point] = ranked[middle - first];
  Index ends[2] = {first, middle};
  for (const auto& [value, point] : keyed) {
    order_[ends[(value > pivot) | ((value == pivot) & (point >= pivot_point))]++] = point;
  }
  nodes_[node + 1] = {first, middle, node + 2 * left_leaves};
  nodes_[node + 2 * left_leaves] = {middle, last, next};
}

}  // namespace affinityprop
