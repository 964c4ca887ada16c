#pragma once

#include <algorithm>
#include <cmath>

#include "affinityprop/types.hpp"

namespace affinityprop {

/// The course of one point's evidence C(k,k), once the opening transient is over.
struct Decision {
  /// A point that has flipped this often is oscillating, not settling late.
  static constexpr int kRestlessFlips = 4;

  /// `threatens` says that the evidence is heading for a flip. Steps that neither flip, threaten
  /// nor belong to a point with a past may be left out.
  void observe(double before, double after, bool threatens) {
    if ((after > 0) != (before > 0)) {
      ++flips;
      has_flipped = true;
      turns = 0;
      trough = kInfinity;
      is_threatening = false;
      if (after > 0) peak = 0;
    } else if (is_threatening && std::abs(after) > std::abs(before)) {
      turns = std::abs(before) >= 0.95 * trough ? turns + 1 : 0;
      trough = std::abs(before);
      is_threatening = false;
    }
    is_threatening |= threatens;
    peak = std::max(peak, after);
  }

  bool has_past() const { return flips > 0 || is_threatening; }

  /// It keeps turning back at the same distance from zero, so its approaches mean nothing.
  bool circles() const { return turns >= 2; }

  bool is_restless() const { return has_flipped && flips >= kRestlessFlips; }

  /// Enough to cancel the last positive swing, and more each time, up to a bound.
  double next_nudge(double least) {
    has_flipped = false;
    return nudge = std::clamp(std::max(2 * nudge, peak), least, 1e3 * least);
  }

  /// The largest evidence of the last positive swing, and how near zero it last turned back.
  double peak = 0, trough = kInfinity;
  double nudge = 0;
  int flips = 0, turns = 0;
  /// Since the last nudge.
  bool has_flipped = false;
  bool is_threatening = false;
};

}  // namespace affinityprop
