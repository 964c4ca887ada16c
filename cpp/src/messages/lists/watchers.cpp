#include "messages/lists/watchers.hpp"

namespace affinityprop {
namespace {

constexpr double kMuchGrowth = 1.05;

float rounded_up(double value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const double above = value + 0x1p-22 * std::abs(value) + 1e-37;
  return above > kLargest ? std::numeric_limits<float>::infinity()
                          : static_cast<float>(std::max(above, -kLargest));
}

}  // namespace

Watchers::Watchers(const Problem& problem, const Neighbors& lists)
    : lists_(lists),
      memory_(problem.runtime(), "its neighbour lists", kListAdvice),
      ends_(problem.size()) {}

void Watchers::follow(std::vector<ListBlock>& blocks) {
  if (groups_.empty()) {
    for (ListBlock& block : blocks) {
      for (ListGroup& group : block.groups) groups_.push_back(&group);
    }
  }
  const Index first = groups_.front()->first_row,
              last = groups_.back()->first_row + groups_.back()->size;
  std::size_t entries = 0;
  for (Index i = first; i < last; ++i) entries += lists_[i].columns.size();
  if (entries <= kMuchGrowth * watchers_.size()) return;

  memory_.add(1.0 * sizeof(Watcher) * (entries - watchers_.size()));
  watchers_ = std::vector<Watcher>();
  watchers_.resize(entries);
  std::fill(ends_.begin(), ends_.end(), 0);
  for (Index i = first; i < last; ++i) {
    for (Index k : lists_[i].columns) ++ends_[k];
  }
  std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), std::size_t{0});
  for (Index i = first; i < last; ++i) {
    const Neighbors::List& list = lists_[i];
    const auto row = static_cast<std::uint32_t>(i - first);
    for (std::size_t j = 0; j < list.columns.size(); ++j)
      watchers_[ends_[list.columns[j]]++] = {row, rounded_up(list.similarities[j])};
    groups_[row / kGroupRows]->unwatched.lane[row % kGroupRows] = list.threshold;
  }
}

void Watchers::tell(const Ceilings& ceilings) const {
  for (Index k : ceilings.raised) {
    for (std::size_t j = k ? ends_[k - 1] : 0; j < ends_[k]; ++j) {
      ListGroup& group = *groups_[watchers_[j].row / kGroupRows];
      const int lane = watchers_[j].row % kGroupRows;
      double& floor = group.shortlist_floor.lane[lane];
      if (ceilings.levels[k] + watchers_[j].similarity > floor && !group.tracks(lane, k))
        floor = kInfinity;
    }
  }
}

}  // namespace affinityprop
