#pragma once

// What the pruned engines share, as plain data. They keep a row's messages as their departures from
// three vectors:
//
//   r(i,k) = g s(i,k) - M(i) + bonus(i,k)        a(i,k) = B(k) + D shortfall(i,k)
//
// g, M and B are the damped 1, best offer and min(0, c(k)). D is the product of all dampings, so
// that a shortfall needs no update while r(i,k) <= 0. Only a row's past winners have a bonus.
//
// A shortfall is never positive, so an entry can only be among its row's top two offers if
// B(k) + s(i,k) is. The few entries that are are *tracked*: updated in every iteration. Any other
// that *challenges* the top two first *replays* the iterations that it has missed.
//
// Rows come in *groups*, one to a vector lane, and iterations in *epochs*.

#include "base/dispatch.hpp"

namespace affinityprop {

constexpr int kEpoch = 16;

/// The terms that all rows share.
struct ColumnTerms {
  /// B(k), and the surplus max(0, c(k)).
  const double *availability, *surplus;
  double largest_availability;
  /// g before and after this iteration.
  double last_gain, gain;
  /// D, and (1 - the last damping) / D.
  double decay, sinking_rate;
  double damping;
  /// What every shortfall must first be multiplied by: 1 unless D restarts.
  double rescale;
};

/// The columns' side of an epoch's iterations.
struct Epoch {
  std::int32_t steps;
  double gain[kEpoch], sinking_rate[kEpoch];
  /// What is left of a bonus from when the epoch began: at each step, and now or at its end.
  double fade[kEpoch], last_fade;
  /// The curves of which M consists in an epoch that is packed.
  double rise[kEpoch], bend[kEpoch];
  /// For each column, which kEpoch of the `surpluses` are its own. The first are all 0.
  const std::int32_t* places;
  const double* surpluses;
};

/// M, now and at each step of the epoch. It is infinite in a lane without a row.
struct MeanBest {
  Lanes now, past[kEpoch];
};

/// While a row's winner is a safe exemplar, three values give an epoch of its M to within rounding.
constexpr int kPackedSteps = 3;

/// The columns of a row's offers that come from no other point.
constexpr std::int32_t kOutside = -1, kSelf = -2;

/// An iteration's findings about a group.
struct GroupOffers {
  Lanes first, second, column;
  /// (1 - damping) * (first - second), which the winner's bonus gains.
  Lanes lead;
};

/// An entry for each row of a group.
struct Tracked {
  Lanes shortfall, bonus;
};

struct GroupKernels {
  /// Starts each row from its own offer and any from outside, and puts M on record.
  void (*open)(const double* own_offers, const double* outside_offers, int size, int steps,
               MeanBest& mean_best, GroupOffers& offers);
  /// Updates M, and writes the rows' leads and their best offers but their own.
  void (*choose)(GroupOffers& offers, int size, double damping, double sole_option_lead,
                 Lanes& mean_best, double* rivals);
  /// Writes kPackedSteps Lanes, and returns whether they give the whole epoch.
  bool (*pack)(const Epoch& epoch, const Lanes* mean_best, Lanes* packed);
  /// Takes a column's entries through an epoch in which none won its row. `mean_best` has
  /// kGroupRows values for each step, or for each packed one.
  void (*replay)(const Epoch& epoch, const double* mean_best, bool is_packed, std::int32_t column,
                 const Lanes& similarity, Tracked& entries);
};

AFFINITYPROP_DECLARE_KERNELS(GroupKernels, group_kernels)

}  // namespace affinityprop
