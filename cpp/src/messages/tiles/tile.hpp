#pragma once

#include "messages/pruned/pruned_rows.hpp"
#include "messages/tiles/kernels.hpp"

namespace affinityprop {

inline double least(const Lanes& lanes) {
  return *std::min_element(lanes.lane, lanes.lane + kGroupRows);
}

inline double greatest(const Lanes& lanes) {
  return *std::max_element(lanes.lane, lanes.lane + kGroupRows);
}

/// The messages of a tile's rows. A column is tracked, a former winner, or not stored at all.
struct Tile : Group<Tracked> {
  using Group::Group;

  TileView view() {
    return {&rows, &mean_best.now, tracked.data(), positions.data(), tracked_count()};
  }

  FormerWinners former_view(const ColumnHistory& columns) const {
    return {former.data(), former_bonuses.data(), static_cast<Index>(former.size()),
            columns.fades(), columns.first()};
  }

  std::size_t bytes() const {
    return tracked.capacity() * sizeof(Tracked) + history.bytes() +
           former.capacity() * (sizeof(Tracked) + sizeof(FormerWinner)) +
           positions.capacity() * sizeof(Index);
  }

  /// Tracks a column, with its messages replayed up to now.
  void track(Index position, Index point, const Lanes& similarity, const ColumnHistory& columns) {
    if (tracked.size() == positions.size()) positions.resize(tracked.size() + kTrackedPadding, -1);
    positions[tracked.size()] = position;
    Tracked& entries = append(tracked, {});
    const Index lane = point - first_row;
    if (lane >= 0 && lane < size) entries.shortfall.lane[lane] = -kInfinity;
    int since = 0;
    for (std::size_t j = 0; j < former.size(); ++j) {
      if (former[j].position != position) continue;
      entries = {former_shortfalls[j].shortfall, former_bonuses[j]};
      since = former[j].epoch;
      drop_former(j);
      break;
    }
    history.replay(mean_best, columns, since, point, similarity, entries);
  }

  void end_epoch(const ColumnHistory& columns) {
    double largest_bonus = 0;
    for (std::size_t j = former.size(); j-- > 0;) {
      largest_bonus = std::max(largest_bonus, greatest(former_bonuses[j]));
      if (former[j].epoch < columns.first()) drop_former(j);
    }
    history.keep(mean_best, columns, largest_bonus);
  }

  bool is_crowded() const { return tracked.size() > 2 * last_kept_ + kTrackedPadding; }

  /// Stops tracking the columns that are not `is_near(position)`. Past winners leave only at the
  /// end of an epoch.
  template <class IsNear>
  void let_go(const ColumnHistory& columns, IsNear&& is_near) {
    std::size_t kept = 0;
    for (std::size_t j = 0; j < tracked.size(); ++j) {
      const Index position = std::exchange(positions[j], -1);
      const bool has_won = greatest(tracked[j].bonus) > 0;
      if ((has_won && !columns.ends_epoch()) || is_near(position)) {
        tracked[kept] = tracked[j];
        positions[kept++] = position;
      } else if (has_won) {
        append(former, {position, columns.number() + 1});
        append(former_bonuses, tracked[j].bonus);
        append(former_shortfalls, {tracked[j].shortfall});
      }
    }
    tracked.resize(last_kept_ = kept);
    if (tracked.capacity() > 2 * kept + 8) tracked.shrink_to_fit();
  }

  struct Shortfalls {
    Lanes shortfall;
  };

  TileRows rows = {};
  /// Of the tracked columns.
  std::vector<Index> positions;
  /// Every iteration reads the bonuses, so they lie apart from the shortfalls.
  std::vector<FormerWinner> former;
  std::vector<Lanes> former_bonuses;
  std::vector<Shortfalls> former_shortfalls;
  RowHistory history;

 private:
  void drop_former(std::size_t j) {
    const auto drop = [j](auto& values) {
      values[j] = values.back();
      values.pop_back();
    };
    drop(former);
    drop(former_bonuses);
    drop(former_shortfalls);
  }

  std::size_t last_kept_ = 0;
};

}  // namespace affinityprop
