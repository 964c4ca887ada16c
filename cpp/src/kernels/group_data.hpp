#pragma once

// The pruned engine's storage, as plain data. It keeps a row's messages as their departures from
// three vectors:
//
//   r(i,k) = g s(i,k) - M(i) + bonus(i,k)        a(i,k) = B(k) + D shortfall(i,k)
//
// g, M and B are the damped 1, best offer and min(0, c(k)). D is the product of all dampings, so
// that a shortfall needs no update while r(i,k) <= 0. Only a row's past winners have a bonus.
//
// Rows come in groups, one to a vector lane. A slot holds one entry for each of them.

#include <cstdint>

namespace affinityprop {

constexpr int kGroupRows = 8;

struct alignas(64) Lanes {
  double lane[kGroupRows];
};

struct LaneIndices {
  std::int32_t lane[kGroupRows];
};

/// Where a row's best offer comes from: a slot of its list from 0 up, or one of these. Tracked slot
/// j is `kFirstTracked - j`.
constexpr std::int32_t kSelf = -1, kUnlisted = -2, kFirstTracked = -3;

/// The shortfall of a listed entry that takes no part: it is tracked, or on the diagonal.
constexpr double kAbsent = -__builtin_inf();

/// Entries that are visited in every iteration. An empty lane has a similarity of -inf.
struct TrackedSlot {
  Lanes similarity, shortfall, bonus;
  LaneIndices column;
  /// The entry's slot in the list, or kUnlisted.
  LaneIndices place;
};

/// An iteration's findings about a group.
struct GroupOffers {
  Lanes first, second, place;
  /// (1 - damping) * (first - second), which the winner's bonus gains.
  Lanes lead;
  /// The leading entry, where the place is kUnlisted.
  Lanes unlisted_column, unlisted_similarity;
};

/// The terms that all rows share.
struct ColumnTerms {
  /// B(k) and max(0, c(k)).
  const double *availability, *surplus;
  double largest_availability;
  /// g before and after this iteration.
  double last_gain, gain;
  /// D, and (1 - the last damping) / D.
  double decay, sinking_rate;
  double damping;
};

struct GroupView {
  const Lanes* mean_best;
  TrackedSlot* tracked;
  std::int32_t tracked_count;
  Lanes* shortfalls;
  /// Slots in the list, and how many of the first may have a positive responsibility.
  std::int32_t length, active;
};

/// Each row has its own columns, in falling order of similarity and padded with -inf.
struct ListView {
  GroupView group;
  const Lanes* similarities;
  const LaneIndices* columns;
};

constexpr int kMostTileDimensions = 3;

/// The rows share their columns, and similarities are computed from coordinates.
struct TileView {
  GroupView group;
  const std::int32_t* columns;
  /// Each column's similarity to the row in the tile's middle; falling.
  const double* closeness;
  /// Of all points, row-major.
  const double* coordinates;
  std::int32_t dimensions, first_row;
  /// The rows' coordinates axis by axis, then minus their weights times the metric's slope.
  const Lanes* rows;
};

struct GroupKernels {
  /// Updates the shortfalls of the tracked and the active slots, and merges their offers in.
  void (*list_offers)(const ListView& list, const ColumnTerms& terms, GroupOffers& offers);
  /// Merges in the offers of the other slots.
  void (*list_tail_offers)(const ListView& list, const ColumnTerms& terms, GroupOffers& offers);
  /// Updates the bonuses and adds the positive responsibilities into `support`. Returns the number
  /// of active slots. `scratch` has room for every slot, listed and tracked.
  std::int32_t (*list_support)(const ListView& list, const ColumnTerms& terms,
                               const GroupOffers& offers, Lanes* scratch, double* support);

  void (*tile_offers)(const TileView& tile, const ColumnTerms& terms, GroupOffers& offers);
  /// Skips the columns with `B(k) + scale * closeness <= floor`.
  void (*tile_tail_offers)(const TileView& tile, const ColumnTerms& terms, double scale,
                           double floor, GroupOffers& offers);
  /// Merges in an unlisted column's offers, unless the middle row's similarity to it is above
  /// `threshold`, which shows that it is listed after all.
  void (*tile_unlisted_offers)(const TileView& tile, const ColumnTerms& terms,
                               const std::int32_t* columns, std::int32_t count, int middle,
                               double threshold, GroupOffers& offers);
  void (*tile_support)(const TileView& tile, const ColumnTerms& terms, const GroupOffers& offers,
                       Lanes* scratch, double* support);
};

}  // namespace affinityprop
