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
           (positions.capacity() + reached.capacity()) * sizeof(Index);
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

  /// Stops tracking the columns that are not `is_near(position)`.
  template <class IsNear>
  void end_epoch(const ColumnHistory& columns, IsNear&& is_near) {
    history.keep(mean_best, columns);
    for (std::size_t j = former.size(); j-- > 0;) {
      if (former[j].epoch < columns.first()) drop_former(j);
    }
    std::size_t kept = 0;
    for (std::size_t j = 0; j < tracked.size(); ++j) {
      const Index position = std::exchange(positions[j], -1);
      if (is_near(position)) {
        tracked[kept] = tracked[j];
        positions[kept++] = position;
      } else if (greatest(tracked[j].bonus) > 0) {
        append(former, {position, columns.number() + 1});
        append(former_bonuses, tracked[j].bonus);
        append(former_shortfalls, {tracked[j].shortfall});
      }
    }
    tracked.resize(kept);
    if (tracked.capacity() > 2 * kept + 8) tracked.shrink_to_fit();
  }

  struct Shortfalls {
    Lanes shortfall;
  };

  TileRows rows = {};
  /// The reached pages hold every column that is more similar than this.
  Lanes reach = same_lanes(kInfinity);
  std::vector<Index> reached;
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
};

}  // namespace affinityprop
