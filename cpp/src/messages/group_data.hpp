#pragma once

// The pruned engine's storage, as plain data. It keeps a row's messages as their departures from
// three vectors:
//
//   r(i,k) = g s(i,k) - M(i) + bonus(i,k)        a(i,k) = B(k) + D shortfall(i,k)
//
// g, M and B are the damped 1, best offer and min(0, c(k)). D is the product of all dampings, so
// that a shortfall needs no update while r(i,k) <= 0. Only a row's past winners have a bonus.
//
// A shortfall is never positive, so an entry can only be among its row's top two offers if
// B(k) + s(i,k) is. The few entries that are, and the past winners, are *tracked*: their shortfalls
// are updated in every iteration. The others catch up at the end of a *window* of iterations.
//
// Rows come in groups, one to a vector lane.

#include "base/dispatch.hpp"

namespace affinityprop {

constexpr int kWindow = 16;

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

/// The terms of the column passes that the untracked shortfalls have missed.
struct Window {
  std::int32_t steps;
  double gain[kWindow], sinking_rate[kWindow];
  /// What is left of a bonus from when the window began.
  double fade[kWindow];
  /// For each column, its surplus at each step; `no_surplus` if that was always 0.
  const double* const* surplus;
  const double* no_surplus;
};

/// M, now and at each step of the window. It is infinite in a lane without a row.
struct MeanBest {
  Lanes now, past[kWindow];
};

/// Stands for the column where a row's best offer is its own.
constexpr std::int32_t kSelf = -1;

/// An iteration's findings about a group.
struct GroupOffers {
  Lanes first, second, column;
  /// (1 - damping) * (first - second), which the winner's bonus gains.
  Lanes lead;
};

/// A tracked entry for each row of a group. An empty lane has a similarity of -inf.
struct TrackedSlot {
  Lanes similarity, shortfall, bonus;
  LaneIndices column;
};

/// A row's most similar columns, in falling order.
struct ListView {
  const std::int32_t* columns;
  const double* similarities;
  std::int32_t length;
};

struct GroupKernels {
  /// Starts each row from its own offer, and puts M on record.
  void (*open)(const double* own_offers, int size, const Window& window, MeanBest& mean_best,
               GroupOffers& offers);
  /// Updates M, and writes the rows' leads and their best offers from other points.
  void (*choose)(GroupOffers& offers, int size, double damping, double sole_option_lead,
                 Lanes& mean_best, double* rivals);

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
  /// Takes a row's shortfalls through the window. They are padded to whole groups of entries.
  void (*catch_up)(ListView list, const MeanBest& mean_best, int lane, const Window& window,
                   double* shortfalls);
};

}  // namespace affinityprop
