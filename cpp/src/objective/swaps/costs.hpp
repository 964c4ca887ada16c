#pragma once

#include "affinityprop/problem.hpp"
#include "objective/swaps/kernels.hpp"

namespace affinityprop {

class Points;

/// A problem's similarities as single-precision costs: how far below the highest they lie, in a
/// unit of their own. They steer a search, and never reach a result.
class Costs {
 public:
  /// Stands for a forbidden link. Sums of many stay finite.
  static constexpr float kHighest = 1e20f;

  /// Euclidean points are rounded to 16 bits if they `may_round`, which is many times faster.
  Costs(const Problem& problem, bool may_round);

  /// Whether rounding the points blurs costs of this size.
  bool blurs(float cost) const { return cost < least_sharp_; }

  /// Writes `stream.size()` entries for each kBatch of `batched`, `pitch` entries apart. The rows
  /// are `batched` or else `stream`. What a point costs itself is left to the caller.
  void fill(Indices batched, Indices stream, bool batches_rows, BatchCosts* out,
            std::size_t pitch) const;

  /// About how long a pair takes, in units of the least.
  double dearness() const { return words_.empty() ? 8 : 1 + pitch_ / 16.0 + 3 * !curve_.empty(); }

  /// Weights are relative to their mean.
  double weight(Index i) const { return problem.weights()[i] / mean_weight_; }
  /// What a point pays to be an exemplar, beyond a cost of 0 to itself.
  double opening(Index k) const {
    return (problem.weights()[k] * top_ - problem.preferences()[k]) / unit();
  }
  float outside(Index i) const { return cost_of(problem.outside_offer(i) / problem.weights()[i]); }
  /// The net similarity that a weighted cost of 1 stands for.
  double unit() const { return unit_ * mean_weight_; }
  double similarity_of(float cost) const { return top_ - unit_ * cost; }

  const Problem& problem;

 private:
  void round(const Points& points);
  void find_scale();
  float cost_of(double similarity) const {
    return static_cast<float>(std::clamp<double>((top_ - similarity) / unit_, -kHighest, kHighest));
  }
  void fill_rounded(Indices batch, Indices stream, BatchCosts* out) const;

  double top_ = 0, unit_ = 1, mean_weight_;
  float least_sharp_ = -kHighest;
  Reservation memory_;
  std::vector<std::int32_t> words_;
  std::size_t pitch_ = 0;
  bool takes_roots_ = false;
  /// The cost at even steps of distance, where it is neither that nor its square.
  std::vector<float> curve_;
};

}  // namespace affinityprop
