#pragma once

// The list engine's storage, as plain data. pruned/kernels.hpp explains the terms.

#include "messages/pruned/kernels.hpp"

namespace affinityprop {

/// Each row of a group tracks its own columns. An empty lane has a similarity of -inf.
struct TrackedSlot : Tracked {
  Lanes similarity;
  LaneIndices column;
};

/// A row's most similar columns, in falling order.
struct ListView {
  const std::int32_t* columns;
  const double* similarities;
  std::int32_t length;
};

/// What some rows of a group give a column: max(0, g sum - the sum of those rows' M).
struct Shares {
  std::int32_t* columns;
  /// A bit for each of the rows.
  std::uint8_t* rows;
  double* sums;
  std::int32_t count;
};

/// A group's rows, and the similarities that divide the columns for each.
struct Levels {
  /// What a row's values are multiplied by to give its similarities.
  Lanes weight;
  /// At or below this, a column is forgotten.
  Lanes floor;
  /// While M / g stays between these, only the responsibilities between them can change sign.
  Lanes low, high;
  std::int32_t first_row;
};

/// Some columns, with a value for each row of a group.
struct Values {
  const std::int32_t* columns;
  const Lanes* values;
  std::int32_t count;
};

/// The most words that a vector holds.
constexpr int kWordLanes = 16;

struct ListKernels {
  /// Updates the tracked shortfalls, and merges their offers in.
  void (*tracked_offers)(TrackedSlot* tracked, std::int32_t count, const Lanes& mean_best,
                         const ColumnTerms& terms, GroupOffers& offers);
  /// Updates the bonuses, and writes what each adds to its column's support.
  void (*tracked_support)(TrackedSlot* tracked, std::int32_t count, const Lanes& mean_best,
                          const ColumnTerms& terms, const GroupOffers& offers, Lanes* added);
  /// Writes the places in the list with `offsets[column] + similarity > floor`, and returns their
  /// number. No offset is above `highest`.
  std::int32_t (*find_listed)(ListView list, const double* offsets, double highest, double floor,
                              std::int32_t* found);
  /// Takes a row's shortfalls through the epoch. They are padded to whole pages.
  void (*catch_up)(ListView list, const MeanBest& mean_best, int lane, const Epoch& epoch,
                   double* shortfalls);

  /// Squared or Manhattan distances from a group's `rows`, one Lanes an axis, to these columns of
  /// the row-major `table`. `out` has room for kGroupRows more.
  void (*separations)(const Lanes* rows, const double* table, std::int32_t dimensions,
                      bool manhattan, const std::int32_t* columns, std::int32_t count, Lanes* out);
  /// The same squared distances, where a table's row is pairs of 16-bit coordinates and then their
  /// squared length. `rows` has kWordLanes of each of those words. Every sum must fit in 31 bits.
  void (*whole_separations)(const std::int32_t* rows, const std::int32_t* table, std::int32_t words,
                            const std::int32_t* columns, std::int32_t count, Lanes* out);
  /// `bounds` has `lanes` values for each column. Appends the column at the end of each of the
  /// `sets` of lanes that has one within its `reach`, and needs room for one more.
  void (*find_reached)(const float* bounds, std::int32_t lanes, const std::int32_t* columns,
                       std::int32_t count, const float* reach, const std::uint64_t* sets,
                       int set_count, std::int32_t** ends);
  /// Adds the positive plain responsibilities into `support`. Writes the columns above the floor,
  /// and returns their number.
  std::int32_t (*add_values)(const Values& values, const Levels& levels, double gain,
                             const Lanes& mean_best, double* support, std::int32_t* kept);
  /// Appends up to kGroupRows shares for each column, and needs room for one more. Writes the
  /// columns above the floor that get none, and returns their number.
  std::int32_t (*make_shares)(const Values& values, const Levels& levels, Shares& shares,
                              std::int32_t* spare);
  void (*add_shares)(const Shares& shares, double gain, const Lanes& mean_best, double* support);
  /// Adds one row's positive plain responsibilities into consecutive `sums`, and returns their
  /// number. Its similarities are `weight` times the values.
  std::int32_t (*add_row)(const double* values, std::int32_t count, double weight, double gain,
                          double mean_best, double* sums);
};

AFFINITYPROP_DECLARE_KERNELS(ListKernels, list_kernels)

}  // namespace affinityprop
