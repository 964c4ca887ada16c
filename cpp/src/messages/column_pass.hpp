#pragma once

#include <optional>

#include "affinityprop/propagate.hpp"
#include "messages/components.hpp"
#include "messages/decision.hpp"

namespace affinityprop {

/// What an iteration did to the decisions, each of which is the sign of a point's evidence.
struct Decisions {
  Index exemplars = 0, changed = 0;
  /// Decisions that would flip within the horizon, at their present speed.
  Index drifting = 0;
  /// Entries of the diagonal that break the criterion rule.
  Index unsteady = 0;
};

/// Counts of points.
struct Unsettled {
  Index flipping = 0;
  /// Also those that drift, or that are chosen without being exemplars.
  Index all = 0;
};

/// What the monitor asks of an iteration.
struct Guidance {
  double damping;
  /// In iterations.
  double horizon;
  /// Whether the opening transient is over, so that each decision is worth following.
  bool follows_decisions;
};

/// The diagonal messages and the column totals, which are the same under every engine.
class ColumnPass {
 public:
  ColumnPass(const Problem& problem, const Options& options);

  RowInput input(double damping) const;

  /// Ends the iteration that the rows began.
  Decisions run(const RowOutput& rows, const Guidance& guidance);

  /// Whether every point's best offer comes from an exemplar, or from outside.
  bool choices_are_exemplars(const RowOutput& rows) const;

  /// Stops the components that meet the default rule, with this window, on their own.
  void stop_settled_components(const RowOutput& rows, int window);

  /// Looks back over so many iterations.
  Unsettled unsettled(const RowOutput& rows, int iterations) const;

  /// A typical similarity of a point to its nearest, as the scale for the criterion rule.
  double typical() const { return typical_; }

  std::vector<double> self_responsibility, self_availability, evidence;

 private:
  void learn_scale(const std::vector<double>& best_similarity);
  Decisions run(const RowOutput& rows, const Guidance& guidance, Range range);
  void update(const RowOutput& rows, const Guidance& guidance, Range piece, Decisions& decisions);
  bool chooses_exemplar(const RowOutput& rows, Index point) const;

  const Problem& problem_;
  std::uint64_t seed_;
  /// That of the criterion rule, if it applies.
  std::optional<double> tolerance_;
  Components components_;
  Index stopped_exemplars_ = 0;
  /// Lowered a little, to break ties.
  std::vector<double> preferences_;
  std::vector<double> column_total_, own_offer_, support_;
  std::vector<Decision> decisions_;
  std::vector<float> is_approaching_;
  double last_damping_ = 0, sole_option_lead_ = 0, typical_ = 0;
  int iteration_ = 0;
};

}  // namespace affinityprop
