#pragma once

#include <optional>

#include "affinityprop/row_pass.hpp"
#include "messages/decision.hpp"

namespace affinityprop {

/// What an iteration did to the decisions C(k,k) > 0.
struct Decisions {
  Index exemplars = 0, changed = 0;
  /// Decisions that would flip within the horizon, at their present speed.
  Index drifting = 0;
  /// Entries of the diagonal that break the criterion rule.
  Index unsteady = 0;
};

/// What the monitor asks of an iteration.
struct Guidance {
  double damping;
  /// In iterations.
  double horizon;
  /// Whether the opening transient is over, so that flips are signs of oscillation.
  bool counts_flips;
  /// Whether to lower the preferences of the points that oscillate.
  bool nudges;
  /// Whether to move the preferences of drifting points the way that they have decided.
  bool reinforces;
};

/// The diagonal messages and the column totals, which are the same under either engine.
class ColumnPass {
 public:
  /// `tolerance` is that of the criterion rule, if it applies.
  ColumnPass(const Problem& problem, std::uint64_t seed, std::optional<double> tolerance);

  RowInput input(double damping) const;

  /// Ends the iteration that the rows began.
  Decisions run(const RowOutput& rows, const Guidance& guidance);

  /// Whether every point's best offer comes from an exemplar.
  bool choices_are_exemplars(const RowOutput& rows) const;

  /// Lowers the preferences of the points that are chosen without being exemplars.
  void nudge_stray_choices(const RowOutput& rows);

  /// A typical similarity of a point to its nearest, as the scale for the criterion rule.
  double typical() const { return typical_; }

  /// Whether any preference was moved to end an oscillation or a drift.
  bool has_nudged() const { return has_nudged_; }

  std::vector<double> self_responsibility, self_availability, evidence, column_total;

 private:
  void learn_scale(const std::vector<double>& best_similarity);
  /// Returns whether the decision drifts toward a flip.
  bool observe(Index k, double before, const Guidance& guidance);
  double least_nudge(Index k) const;
  void nudge(Index k);

  const Problem& problem_;
  std::uint64_t seed_;
  std::optional<double> tolerance_;
  /// Lowered a little, to break ties.
  std::vector<double> preferences_;
  std::vector<double> own_offer_;
  /// How much rides on each decision. A constant added to all similarities leaves it as it is.
  std::vector<double> stakes_;
  std::vector<double> support_;
  std::vector<Decision> decisions_;
  std::vector<float> is_observed_;
  double last_damping_ = 0, sole_option_lead_ = 0, typical_ = 0, typical_stake_ = 0;
  std::atomic<bool> has_nudged_{false};
  bool started_ = false;
};

}  // namespace affinityprop
