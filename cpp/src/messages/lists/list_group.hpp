#pragma once

#include "messages/lists/ceilings.hpp"
#include "messages/lists/kernels.hpp"
#include "messages/pruned/pruned_rows.hpp"
#include "messages/support.hpp"

namespace affinityprop {

inline ListView view_of(const Neighbors::List& list) {
  return {list.columns.data(), list.similarities.data(), static_cast<Index>(list.columns.size())};
}

AFFINITYPROP_INLINE void prefetch_list(const Neighbors::List& list, std::size_t length) {
  length = std::min(length, list.columns.size());
  prefetch(list.similarities.data(), length);
  prefetch(list.columns.data(), length);
}

/// The tracked entries of a group whose rows each follow their own list. A past winner stays
/// tracked.
struct ListGroup : Group<TrackedSlot> {
  using Group::Group;

  void track(int lane, Hit entry, double shortfall) {
    const Index j = lengths.lane[lane]++;
    if (j == tracked_count()) {
      append(tracked, {});
      for (int each = 0; each < kGroupRows; ++each) clear(j, each);
    }
    put(j, lane, entry, shortfall, 0);
  }

  bool tracks(int lane, Index column) const {
    return std::any_of(tracked.begin(), tracked.begin() + lengths.lane[lane],
                       [&](const TrackedSlot& slot) { return slot.column.lane[lane] == column; });
  }

  /// Stops tracking the entries that have never won the row, unless `is_wanted(entry)`.
  template <class Wanted>
  void untrack(int lane, Wanted&& is_wanted) {
    const Index count = lengths.lane[lane];
    Index kept = 0;
    for (Index j = 0; j < count; ++j) {
      const TrackedSlot& slot = tracked[j];
      const Hit entry = {slot.column.lane[lane], slot.similarity.lane[lane]};
      const double bonus = slot.bonus.lane[lane];
      if (bonus == 0 && !is_wanted(entry)) continue;
      put(kept++, lane, entry, slot.shortfall.lane[lane], bonus);
    }
    for (Index j = kept; j < count; ++j) clear(j, lane);
    lengths.lane[lane] = kept;
    tracked.resize(*std::max_element(lengths.lane, lengths.lane + kGroupRows));
  }

  /// The row tracks every column whose ceiling brings it above this. Infinite without a shortlist.
  Lanes shortlist_floor = same_lanes(kInfinity);
  /// At least the best similarity among the columns that Watchers do not tell the row of.
  Lanes unwatched = {};
  /// At least each row's best similarity.
  Lanes top = {};
  /// How many entries each row tracks.
  LaneIndices lengths = {};
  /// How many columns the row's searches have scanned since its list last grew.
  float search_effort[kGroupRows] = {};

 private:
  void put(Index j, int lane, Hit entry, double shortfall, double bonus) {
    TrackedSlot& slot = tracked[j];
    slot.column.lane[lane] = entry.column;
    slot.similarity.lane[lane] = entry.similarity;
    slot.shortfall.lane[lane] = shortfall;
    slot.bonus.lane[lane] = bonus;
  }

  /// An empty entry points at the row's own column, which no list has.
  void clear(Index j, int lane) { put(j, lane, {row(lane), -kInfinity}, 0, 0); }
};

struct alignas(64) ListBlock {
  /// Its place among the pass's blocks.
  std::size_t number;
  std::vector<ListGroup> groups;
  /// The pages of the columns that its rows track or support.
  PageSet pages;
  CeilingUse ceilings;
};

/// The columns that one row tracks. In a tight clump that may be all of them.
class Marks {
 public:
  explicit Marks(Index n) : stamps_(n) {}

  bool has(Index column) const { return stamps_[column] == stamp_; }
  void reset(const ListGroup& group, int lane) {
    ++stamp_;
    for (Index j = 0; j < group.lengths.lane[lane]; ++j) {
      stamps_[group.tracked[j].column.lane[lane]] = stamp_;
    }
  }

 private:
  std::vector<std::uint64_t> stamps_;
  std::uint64_t stamp_ = 0;
};

}  // namespace affinityprop
