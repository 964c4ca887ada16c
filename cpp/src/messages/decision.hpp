#pragma once

#include <algorithm>
#include <cmath>

#include "affinityprop/types.hpp"

namespace affinityprop {

/// The course of one point's evidence C(k,k), once the opening transient is over.
struct Decision {
  /// A point that has flipped this often is oscillating, not settling late.
  static constexpr int kRestlessFlips = 4;

  /// `threatens` says that the evidence is heading for a flip. Steps that neither flip nor
  /// threaten may be left out, unless `needs_every_step()`.
  void observe(double before, double after, bool threatens) {
    if ((after > 0) != (before > 0)) {
      ++flips;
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
    peak = std::max({peak, before, after});
  }

  bool needs_every_step() const { return is_threatening; }

  /// It keeps turning back at the same distance from zero, so its approaches mean nothing.
  bool circles() const { return turns >= 2; }

  /// Enough to cancel the last positive swing, and more each time, up to a bound.
  double next_nudge(double least) {
    return nudge = std::clamp(std::max(2 * nudge, peak), least, 1e3 * least);
  }

  /// A small step that grows in each iteration until a drift of this `speed` turns back.
  double next_push(double speed, double least_nudge) {
    return push = std::min(std::max({1.15 * push, speed, 1e-3 * least_nudge}), 10 * least_nudge);
  }

  /// The largest evidence of the last positive swing, and how near zero it last turned back.
  double peak = 0, trough = kInfinity;
  double nudge = 0, push = 0;
  int flips = 0, turns = 0;
  bool is_threatening = false;
};

}  // namespace affinityprop
