#include "messages/tiles/page_tree.hpp"

#include "base/common.hpp"

namespace affinityprop {

PageTree::PageTree(const Problem& problem)
    : runtime_(problem.runtime()),
      source_(problem.similarity().coordinates()),
      dimensions_(std::max(source_.dimensions, kLeastTileDimensions)) {
  std::vector<Index> order = problem.candidates();
  if (order.size() < problem.preferences().size()) {
    order = take(order, locality_order(*problem.similarity().select(order), runtime_));
  }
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
  nodes_.reserve(2 * points_.size());
  add_subtree(0, page_count());
  availability_.resize(size, -kInfinity);
  surplus_.resize(size);
  view = {nodes_.data(), coordinates_.data(), points_.data(), availability_.data(),
          surplus_.data()};
}

double PageTree::coordinate(Index point, int axis) const {
  return axis < source_.dimensions ? source_.values[std::size_t(point) * source_.dimensions + axis]
                                   : 0;
}

/// Halves a range where the k-d tree that ordered the points did, so that boxes do not overlap.
void PageTree::add_subtree(Index first_page, Index last_page) {
  const std::size_t place = nodes_.size();
  PageNode node = nodes_.emplace_back();
  node.page = last_page - first_page == 1 ? first_page : -1;
  if (node.page >= 0) {
    for (int axis = 0; axis < dimensions_; ++axis) {
      const double* const values = coordinates_[std::size_t(first_page) * dimensions_ + axis].lane;
      node.low[axis] = *std::min_element(values, values + kGroupRows);
      node.high[axis] = *std::max_element(values, values + kGroupRows);
    }
  } else {
    const Index middle = first_page + (last_page - first_page) / 2;
    add_subtree(first_page, middle);
    add_subtree(middle, last_page);
    const PageNode &left = nodes_[place + 1], &right = nodes_[left.next];
    for (int axis = 0; axis < dimensions_; ++axis) {
      node.low[axis] = std::min(left.low[axis], right.low[axis]);
      node.high[axis] = std::max(left.high[axis], right.high[axis]);
    }
  }
  node.next = static_cast<Index>(nodes_.size());
  nodes_[place] = node;
}

void PageTree::advance(const ColumnTerms& terms) {
  // A task takes a subtree, which leaves the few nodes above the tasks for the end.
  constexpr Index kTaskNodes = 2048;
  std::vector<Index> tasks, above;
  for (Index j = 0; j < nodes_[0].next;) {
    const bool is_task = nodes_[j].next - j <= kTaskNodes;
    (is_task ? tasks : above).push_back(j);
    j = is_task ? nodes_[j].next : j + 1;
  }
  const auto update = [&](Index j) {
    PageNode& node = nodes_[j];
    if (node.page < 0) {
      const PageNode& left = nodes_[j + 1];
      node.largest_availability =
          std::max(left.largest_availability, nodes_[left.next].largest_availability);
      return;
    }
    double largest = -kInfinity;
    std::size_t position = std::size_t(node.page) * kGroupRows;
    for (Index k : points_[node.page].lane) {
      if (k < 0) break;
      largest = std::max(largest, availability_[position] = terms.availability[k]);
      surplus_[position++] = terms.surplus[k];
    }
    node.largest_availability = largest;
  };
  runtime_.parallel_for(tasks.size(), [&](std::size_t task, int) {
    for (Index j = nodes_[tasks[task]].next; j-- > tasks[task];) update(j);
  });
  std::for_each(above.rbegin(), above.rend(), update);
}

}  // namespace affinityprop
