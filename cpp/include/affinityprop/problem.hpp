#pragma once

#include <memory>
#include <vector>

#include "affinityprop/runtime.hpp"
#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// A point that is barred from being an exemplar, and has no link to one that is not.
struct UnreachablePoint : std::invalid_argument {
  explicit UnreachablePoint(Index point)
      : std::invalid_argument("point " + std::to_string(point) +
                              " can neither be an exemplar nor reach one: give it a finite "
                              "preference, or a link to a point that has one"),
        point(point) {}
  Index point;
};

/// What to maximise: the exemplars' preferences, plus every other point's weighted similarity to
/// its exemplar.
class Problem {
 public:
  /// A preference of -inf bars a point from being an exemplar. `weights` are positive and multiply
  /// a point's row, but not its preference; empty means 1. Ties go to the lowest of `tie_ranks`;
  /// empty means the lowest index.
  Problem(SimilarityPtr similarity, std::vector<double> preferences,
          std::vector<double> weights = {}, std::vector<Index> tie_ranks = {},
          std::shared_ptr<Runtime> runtime = std::make_shared<Runtime>());

  Index size() const { return static_cast<Index>(preferences_.size()); }
  const Similarity& similarity() const { return *similarity_; }
  const std::vector<double>& preferences() const { return preferences_; }
  const std::vector<double>& weights() const { return weights_; }
  const std::vector<Index>& tie_ranks() const { return tie_ranks_; }
  Runtime& runtime() const { return *runtime_; }

  /// What each point gets if it neither is an exemplar nor joins one, with its weight counted in;
  /// -inf where it has to. Empty if all have to. Fixed exemplars, outliers and sites all come to
  /// this.
  const std::vector<double>& outside_offers() const { return outside_offers_; }
  double outside_offer(Index point) const {
    return outside_offers_.empty() ? -kInfinity : outside_offers_[point];
  }

  // The same problem, but for one thing.
  Problem on(std::shared_ptr<Runtime> runtime) const;
  Problem with_preferences(std::vector<double> preferences) const;
  Problem with_outside_offers(std::vector<double> offers) const;

  /// The points that may be exemplars, in rising order.
  const std::vector<Index>& candidates() const { return candidates_; }

 private:
  SimilarityPtr similarity_;
  std::vector<double> preferences_, weights_, outside_offers_;
  std::vector<Index> tie_ranks_, candidates_;
  std::shared_ptr<Runtime> runtime_;
};

}  // namespace affinityprop
