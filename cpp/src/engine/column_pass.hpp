#pragma once

#include "affinityprop/row_pass.hpp"

namespace affinityprop {

/// What an iteration did to the decisions C(k,k) > 0.
struct Decisions {
  Index exemplars = 0, changed = 0;
  /// Decisions that would flip within the horizon, at their present speed.
  Index drifting = 0;
  /// Entries of the diagonal that break the criterion rule.
  Index unsteady = 0;
};

/// The diagonal messages and the column totals, which are the same under either engine.
class ColumnPass {
 public:
  ColumnPass(const Problem& problem, std::uint64_t seed, double tolerance);

  RowInput input(double damping) const;

  /// Ends the iteration that the rows began. `horizon` counts iterations.
  Decisions run(const RowOutput& rows, double damping, double horizon);

  /// Whether every point's best offer comes from an exemplar.
  bool choices_are_exemplars(const RowOutput& rows) const;

  /// A typical similarity of a point to its nearest, as the scale for the criterion rule.
  double typical() const { return typical_; }

  std::vector<double> self_responsibility, self_availability, evidence, column_total;

 private:
  void learn_scale(const std::vector<double>& best_similarity);

  const Problem& problem_;
  std::uint64_t seed_;
  double tolerance_;
  /// Lowered a little, to break ties.
  std::vector<double> preferences_;
  std::vector<double> own_offer_, support_;
  double last_damping_ = 0, sole_option_lead_ = 0, typical_ = 0;
  bool started_ = false;
};

}  // namespace affinityprop
