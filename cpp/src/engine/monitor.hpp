#pragma once

#include "affinityprop/propagate.hpp"
#include "engine/column_pass.hpp"

namespace affinityprop {

/// Follows the exemplars from iteration to iteration, and sets the damping, window and limit.
class Monitor {
 public:
  explicit Monitor(const Options& options);

  double damping() const { return damping_; }
  int window() const;
  bool has_iterations_left() const;

  /// Counts an iteration, and raises the damping for the next if it is ours to raise.
  Progress record(const Decisions& decisions);

  /// Whether some exemplars have stood for a whole window, counted as scikit-learn does.
  bool exemplars_are_stable() const;

 private:
  const Options& options_;
  double damping_;
  int iteration_ = 0, stable_ = 0;
  Index exemplars_ = 0;
};

}  // namespace affinityprop
