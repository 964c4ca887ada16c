#pragma once

// What the two layouts of the pruned engine share. kernels/group_data.hpp explains the terms.

#include "affinityprop/row_pass.hpp"
#include "common.hpp"
#include "engine/support.hpp"
#include "kernels/rules.hpp"

namespace affinityprop {

inline Lanes same_lanes(double value) {
  Lanes lanes;
  std::fill_n(lanes.lane, kGroupRows, value);
  return lanes;
}

/// Up to kGroupRows consecutive rows. A lane without a row has offers that nothing beats.
struct Group {
  Group(Index first_row, Index size) : first_row(first_row), size(size) {
    std::fill(mean_best.lane + size, mean_best.lane + kGroupRows, kInfinity);
  }

  GroupView view() {
    return {&mean_best,        tracked.data(), static_cast<Index>(tracked.size()),
            shortfalls.data(), length(),       active};
  }

  Index length() const { return static_cast<Index>(shortfalls.size()); }

  std::size_t bytes() const {
    return tracked.capacity() * sizeof(TrackedSlot) + shortfalls.capacity() * sizeof(Lanes);
  }

  /// Starts each row from its own offer.
  void open(const RowInput& input, GroupOffers& offers) const {
    offers.first = offers.second = same_lanes(kInfinity);
    offers.place = same_lanes(kSelf);
    for (int lane = 0; lane < size; ++lane) {
      offers.first.lane[lane] = input.own_offer[first_row + lane];
      offers.second.lane[lane] = -kInfinity;
    }
  }

  void rescale_shortfalls(double factor) {
    const auto rescale = [factor](Lanes& lanes) {
      for (double& shortfall : lanes.lane)
        shortfall = shortfall == kAbsent ? kAbsent : shortfall * factor;
    };
    for (Lanes& lanes : shortfalls) rescale(lanes);
    for (TrackedSlot& slot : tracked) rescale(slot.shortfall);
  }

  bool is_tracked(int lane, Index column) const {
    bool found = false;
    for (Index j = 0; j < tracked_count.lane[lane]; ++j)
      found |= tracked[j].column.lane[lane] == column;
    return found;
  }

  /// Moves an entry out of the list, if it is in it, and returns its new place.
  Index track(int lane, Index place, Hit entry, PageSet& pages) {
    const Index j = tracked_count.lane[lane]++;
    if (j == static_cast<Index>(tracked.size())) {
      tracked.reserve((j / 4 + 1) * 4);
      tracked.emplace_back();
      for (int each = 0; each < kGroupRows; ++each) clear(j, each);
    }
    TrackedSlot& slot = tracked[j];
    slot.column.lane[lane] = entry.column;
    slot.similarity.lane[lane] = entry.similarity;
    slot.place.lane[lane] = place;
    if (place >= 0)
      slot.shortfall.lane[lane] = std::exchange(shortfalls[place].lane[lane], kAbsent);
    pages.add(entry.column);
    return kFirstTracked - j;
  }

  /// Empties a tracked entry. It points at the row's own column, where nothing else adds support.
  void clear(Index j, int lane) {
    TrackedSlot& slot = tracked[j];
    slot.similarity.lane[lane] = -kInfinity;
    slot.shortfall.lane[lane] = slot.bonus.lane[lane] = 0;
    slot.column.lane[lane] = first_row + std::min(lane, size - 1);
    slot.place.lane[lane] = kUnlisted;
  }

  /// Links a row's tracked entries to those that `column_at(slot)` has gained from `first` on.
  template <class ColumnAt>
  void link_tracked(int lane, Index first, Index last, ColumnAt&& column_at) {
    for (Index j = 0; j < tracked_count.lane[lane]; ++j) {
      Index& place = tracked[j].place.lane[lane];
      for (Index slot = first; place == kUnlisted && slot < last; ++slot) {
        if (column_at(slot) == tracked[j].column.lane[lane])
          shortfalls[place = slot].lane[lane] = kAbsent;
      }
    }
  }

  /// Reports the rows' choices, updates M, and tracks the new winners, as they are due a bonus.
  /// `entry_at(lane, slot)` gives a listed entry.
  template <class EntryAt>
  void choose(const RowInput& input, GroupOffers& offers, PageSet& pages, RowOutput& output,
              EntryAt&& entry_at) {
    const double damping = input.damping;
    for (int lane = 0; lane < size; ++lane) {
      const TopTwo top = {offers.first.lane[lane], offers.second.lane[lane],
                          static_cast<Index>(offers.place.lane[lane])};
      const Index row = first_row + lane;
      mean_best.lane[lane] = damp(mean_best.lane[lane], top.first, damping);
      const double lead = (1 - damping) * (top.first - runner_up(top, input.sole_option_lead));
      offers.lead.lane[lane] = lead;
      output.rival[row] = top.place == kSelf ? top.second : top.first;
      if (top.place <= kFirstTracked) {
        output.choice[row] = tracked[kFirstTracked - top.place].column.lane[lane];
      } else if (top.place == kSelf) {
        output.choice[row] = row;
      } else {
        const Hit entry =
            top.place == kUnlisted ? unlisted_leader(offers, lane) : entry_at(lane, top.place);
        output.choice[row] = entry.column;
        if (lead > 0) offers.place.lane[lane] = track(lane, top.place, entry, pages);
      }
    }
  }

  static Hit unlisted_leader(const GroupOffers& offers, int lane) {
    return {static_cast<Index>(offers.unlisted_column.lane[lane]),
            offers.unlisted_similarity.lane[lane]};
  }

  /// M.
  Lanes mean_best = {};
  LaneIndices tracked_count = {};
  Index first_row, size;
  /// See GroupView; the columns of the first `paged` slots are in the block's page set.
  Index active = 0, paged = 0;
  std::vector<TrackedSlot> tracked;
  std::vector<Lanes> shortfalls;
};

/// What a thread needs to take a block through an iteration.
struct alignas(64) Workspace {
  const RowInput* input;
  RowOutput* output;
  PageSet* pages;
  std::vector<double> support;
  std::vector<GroupOffers> offers;
  std::vector<Query> queries;
  std::vector<Neighbors::Request> requests;
  std::vector<Index> columns;

  Lanes* scratch(const Group& group) {
    scratch_.resize(std::max(scratch_.size(), group.shortfalls.size() + group.tracked.size() + 1));
    return scratch_.data();
  }

 private:
  std::vector<Lanes> scratch_;
};

}  // namespace affinityprop
