#pragma once

#include <cmath>

#include "affinityprop/types.hpp"

namespace affinityprop {

/// The course of one point's evidence, once the opening transient is over.
struct Decision {
  /// `threatens` says that the evidence is heading for a flip. Steps that neither flip nor threaten
  /// may be left out, unless `is_approaching`. Returns whether the decision drifts.
  bool observe(int iteration, double before, double after, bool threatens) {
    if ((after > 0) != (before > 0)) {
      *this = {};
      last_flip = iteration;
    } else if (is_approaching && std::abs(after) > std::abs(before)) {
      turns = std::abs(before) >= 0.95 * trough ? turns + 1 : 0;
      trough = std::abs(before);
      is_approaching = false;
    }
    is_approaching |= threatens;
    // Evidence that keeps turning back at the same distance from zero is circling, not drifting.
    const bool drifts = threatens && turns < 2;
    if (drifts) last_drift = iteration;
    return drifts;
  }

  /// How near zero the evidence last turned back, and how often running it has come no nearer.
  double trough = kInfinity;
  int turns = 0;
  int last_flip = 0, last_drift = 0;
  bool is_approaching = false;
};

}  // namespace affinityprop
