#pragma once

#include "affinityprop/problem.hpp"

namespace affinityprop {

/// Amounts to add to every preference of a problem. For plain preferences, pose it with zeros.
struct PreferenceRange {
  /// Below this, one cluster beats any two; -inf if no point can serve all the others.
  double low;
  /// Above this, every candidate is best left alone; -inf if none has a link or an outside offer.
  double high;
};

/// `exact` tries every pair of exemplars, in cubic time and with an n by n array. Otherwise `low`
/// is a lower bound from each row's largest similarity.
PreferenceRange preference_range(const Problem& problem, bool exact = false);

/// The range's `high` alone, which takes no sums over columns.
double highest_shift(const Problem& problem);

}  // namespace affinityprop
