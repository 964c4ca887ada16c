#include "messages/tiles/page_tree.hpp"

#include "base/common.hpp"
#include "search/kd_tree.hpp"

namespace affinityprop {

PageTree::PageTree(const Problem& problem)
    : runtime_(problem.runtime()),
      source_(problem.similarity().coordinates()),
      dimensions_(std::max(source_.dimensions, kLeastTileDimensions)) {
  const KdTree tree(source_, problem.candidates(), runtime_);
  const std::vector<Index>& order = tree.order();
  positions_ = positions_of(order, problem.size());
  points_.resize((order.size() - 1) / kGroupRows + 1);
  coordinates_.resize(points_.size() * dimensions_);
  const std::size_t size = points_.size() * kGroupRows;
  for (std::size_t position = 0; position < size; ++position) {
    const std::size_t page = position / kGroupRows, lane = position % kGroupRows;
    const Index point = order[std::min(position, order.size() - 1)];
    points_[page].lane[lane] = position < order.size() ? point : -1;
    for (int axis = 0; axis < dimensions_; ++axis) {
      coordinates_[page * dimensions_ + axis].lane[lane] = coordinate(point, axis);
    }
  }
  boxes_.resize(tree.nodes().size());
  for (std::size_t j = 0; j < boxes_.size(); ++j) {
    const KdTree::Node& node = tree.nodes()[j];
    std::copy_n(tree.low(j), source_.dimensions, boxes_[j].low);
    std::copy_n(tree.high(j), source_.dimensions, boxes_[j].high);
    boxes_[j].first_page = node.first / kGroupRows;
    boxes_[j].pages = (node.last - node.first - 1) / kGroupRows + 1;
  }
  availability_.resize(size, -kInfinity);
  surplus_.resize(size);
  view = {boxes_.data(), coordinates_.data(), points_.data(), availability_.data(),
          surplus_.data()};
}

double PageTree::coordinate(Index point, int axis) const {
  return axis < source_.dimensions ? source_.values[std::size_t(point) * source_.dimensions + axis]
                                   : 0;
}

void PageTree::advance(const ColumnTerms& terms) {
  // A task takes a subtree, which leaves the few boxes above the tasks for the end.
  constexpr Index kTaskBoxes = 2048;
  const auto next = [&](Index j) { return j + 2 * boxes_[j].pages - 1; };
  std::vector<Index> tasks, above;
  for (Index j = 0; j < next(0);) {
    const bool is_task = next(j) - j <= kTaskBoxes;
    (is_task ? tasks : above).push_back(j);
    j = is_task ? next(j) : j + 1;
  }
  const auto update = [&](Index j) {
    PageBox& box = boxes_[j];
    if (box.pages > 1) {
      box.largest_availability =
          std::max(boxes_[j + 1].largest_availability, boxes_[next(j + 1)].largest_availability);
      return;
    }
    double largest = -kInfinity;
    std::size_t position = std::size_t(box.first_page) * kGroupRows;
    for (Index k : points_[box.first_page].lane) {
      if (k < 0) break;
      largest = std::max(largest, availability_[position] = terms.availability[k]);
      surplus_[position++] = terms.surplus[k];
    }
    box.largest_availability = largest;
  };
  runtime_.parallel_for(tasks.size(), [&](std::size_t task, int) {
    for (Index j = next(tasks[task]); j-- > tasks[task];) update(j);
  });
  std::for_each(above.rbegin(), above.rend(), update);
}

}  // namespace affinityprop
