#pragma once

#include "affinityprop/propagate.hpp"
#include "messages/column_pass.hpp"

namespace affinityprop {

/// Follows the exemplars from iteration to iteration, and decides on the damping and the stop. It
/// measures a run's *age* in default windows, of 10 / (1 - damping) iterations.
class Monitor {
 public:
  enum class Verdict {
    go_on,
    converged,
    /// More messages would not settle what is left, and local search will.
    leave_to_search,
  };

  Monitor(const Problem& problem, const Options& options);

  Guidance guidance() const;
  bool has_iterations_left() const;

  /// Counts an iteration, and raises the damping for the next if it is ours to raise.
  Progress record(const Decisions& decisions);

  /// A problem with offers from outside may do without any.
  bool has_exemplars() const { return last_.exemplars >= least_exemplars_; }

  /// Applies either stopping rule that looks at exemplars to the last iteration.
  Verdict judge(const ColumnPass& columns, const RowOutput& rows) const;

 private:
  void set_damping(double damping);
  /// Whether the exemplars have stood for so many iterations, counted as scikit-learn does.
  bool is_stable_for(int iterations) const;
  bool is_settled(const ColumnPass& columns, const RowOutput& rows) const;
  bool is_beyond_messages(const ColumnPass& columns, const RowOutput& rows) const;
  Verdict judge_at_limit(const ColumnPass& columns, const RowOutput& rows) const;

  const Options& options_;
  Index n_candidates_, few_, least_exemplars_;
  double damping_ = 0;
  int default_window_ = 0, window_ = 0, short_window_;
  int iteration_ = 0, stable_ = 0;
  bool has_paused_ = false;
  Decisions last_;
  Index exemplars_before_ = 0;
  /// The age of the run, and that of its damping.
  double age_ = 0, damping_age_ = 0;
  /// In the current unit of age, and in the one before.
  double flips_ = 0, earlier_flips_ = kInfinity;
};

}  // namespace affinityprop
