#pragma once

#include "affinityprop/propagate.hpp"
#include "messages/column_pass.hpp"

namespace affinityprop {

/// Follows the exemplars from iteration to iteration, and decides on the damping, the window, the
/// limit and any remedy for oscillation.
class Monitor {
 public:
  Monitor(const Options& options, Index n_candidates);

  Guidance guidance() const;
  bool has_iterations_left() const;

  /// Counts an iteration, and raises the damping for the next if it is ours to raise.
  Progress record(const Decisions& decisions);

  /// Whether some exemplars have stood for a whole window, counted as scikit-learn does.
  bool exemplars_are_stable() const;

  /// Whether the exemplars have stood for so long that what is still unsettled needs a nudge.
  bool is_stuck() const;

 private:
  int window() const;

  const Options& options_;
  Index n_candidates_;
  double damping_;
  int iteration_ = 0, stable_ = 0;
  Index exemplars_ = 0;
  /// The age of the run and that of its damping, in units of 10 / (1 - damping) iterations.
  double age_ = 0, damping_age_ = 0;
  /// In the current such unit, and in the one before.
  double flips_ = 0, earlier_flips_ = kInfinity;
};

}  // namespace affinityprop
