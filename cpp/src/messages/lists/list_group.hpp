#pragma once

#include "messages/equations.hpp"
#include "messages/pruned.hpp"

namespace affinityprop {

/// The messages of up to kGroupRows consecutive rows that each follow their own list.
struct ListGroup {
  ListGroup(Index first_row, Index size) : first_row(first_row), size(size) {
    mean_best.now = first_mean_best(size);
  }

  Index slots() const { return static_cast<Index>(tracked.size()); }

  void track(int lane, Hit entry, double shortfall) {
    const Index j = tracked_count.lane[lane]++;
    if (j == slots()) {
      if (tracked.size() == tracked.capacity()) tracked.reserve(j + 2 + j / 4);
      tracked.emplace_back();
      for (int each = 0; each < kGroupRows; ++each) clear(j, each);
    }
    put(j, lane, entry, shortfall, 0);
  }

  /// Stops tracking the entries that have never won the row, unless `is_wanted(entry)`.
  template <class Wanted>
  void untrack(int lane, Wanted&& is_wanted) {
    const Index count = tracked_count.lane[lane];
    Index kept = 0;
    for (Index j = 0; j < count; ++j) {
      const TrackedSlot& slot = tracked[j];
      const Hit entry = {slot.column.lane[lane], slot.similarity.lane[lane]};
      const double bonus = slot.bonus.lane[lane];
      if (bonus == 0 && !is_wanted(entry)) continue;
      put(kept++, lane, entry, slot.shortfall.lane[lane], bonus);
    }
    for (Index j = kept; j < count; ++j) clear(j, lane);
    tracked_count.lane[lane] = kept;
    tracked.resize(*std::max_element(tracked_count.lane, tracked_count.lane + kGroupRows));
  }

  /// The shortfall of the entry at `place` in a row's list, up to date if it has never won the row.
  double shortfall_at(int lane, std::size_t place, Hit entry, const Window& window) const {
    const double* const surplus = window.surplus[entry.column];
    return replay(
        place < shortfalls[lane].size() ? shortfalls[lane][place] : 0, entry.similarity, window,
        [&](int step) { return mean_best.past[step].lane[lane]; },
        [&](int step) { return surplus[step]; });
  }

  void rescale(double factor) {
    for (TrackedSlot& slot : tracked) rescale_shortfalls(slot.shortfall, factor);
    for (std::vector<double>& row : shortfalls) {
      for (double& shortfall : row) shortfall *= factor;
    }
  }

  /// Infinite while the row does not watch.
  Lanes watch_floor = same_lanes(kInfinity);
  /// At least each row's best similarity.
  Lanes top = {};
  /// The best similarity among a row's inactive columns, listed or not.
  Lanes next_similarity = same_lanes(-kInfinity);
  Index first_row, size;
  std::vector<TrackedSlot> tracked;
  LaneIndices tracked_count = {};
  MeanBest mean_best;
  /// How many of a row's first entries are active.
  LaneIndices active = {};
  /// How many columns the row's searches have scanned since its list last grew.
  float search_effort[kGroupRows] = {};
  /// Of the lists' first entries, when the window began.
  std::vector<double> shortfalls[kGroupRows];

 private:
  void put(Index j, int lane, Hit entry, double shortfall, double bonus) {
    TrackedSlot& slot = tracked[j];
    slot.column.lane[lane] = entry.column;
    slot.similarity.lane[lane] = entry.similarity;
    slot.shortfall.lane[lane] = shortfall;
    slot.bonus.lane[lane] = bonus;
  }

  /// An empty entry points at the row's own column, which no list has.
  void clear(Index j, int lane) {
    put(j, lane, {first_row + std::min(lane, size - 1), -kInfinity}, 0, 0);
  }
};

}  // namespace affinityprop
