#include "messages/components.hpp"

#include "messages/kernels.hpp"
#include "similarity/graph.hpp"

namespace affinityprop {

Components::Components(const Problem& problem, bool may_split)
    : n_(problem.size()), running_{{0, n_}}, stretches_(running_) {
  const auto* const graph = dynamic_cast<const Graph*>(&problem.similarity());
  // A small graph has little to gain, and ends exactly as its dense matrix does.
  if (!may_split || !graph || n_ <= kColumnsPerTask) return;
  std::vector<Range> linked(n_);
  problem.runtime().parallel_ranges(n_, kColumnsPerTask, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      Range range = {i, i + 1};
      graph->for_row(i, [&](Index k, double) {
        range = {std::min(range.first, k), std::max(range.last, k + 1)};
      });
      linked[i] = range;
    }
  });
  running_.clear();
  for (Range range : linked) {
    for (; !running_.empty() && running_.back().last > range.first; running_.pop_back()) {
      range = {std::min(range.first, running_.back().first),
               std::max(range.last, running_.back().last)};
    }
    running_.push_back(range);
  }
}

void Components::keep_running(std::vector<Range> components) {
  if (components.size() == running_.size()) return;
  running_ = std::move(components);
  stretches_.clear();
  stopped_groups_.assign((n_ - 1) / kGroupRows + 1, true);
  for (Range component : running_) {
    if (stretches_.empty() || stretches_.back().last < component.first) {
      stretches_.push_back(component);
    }
    stretches_.back().last = component.last;
    std::fill(stopped_groups_.begin() + component.first / kGroupRows,
              stopped_groups_.begin() + (component.last - 1) / kGroupRows + 1, false);
  }
}

const Range* Components::first_stretch(Index point) const {
  return std::partition_point(stretches_.data(), stretches_.data() + stretches_.size(),
                              [&](Range stretch) { return stretch.last <= point; });
}

}  // namespace affinityprop
