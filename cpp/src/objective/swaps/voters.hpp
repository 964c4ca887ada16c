#pragma once

#include "objective/swaps/costs.hpp"

namespace affinityprop {

/// The rows that judge swaps: all, or a sample that stands for them. Each knows its two cheapest
/// exemplars. The label one past the exemplars' stands for a row's outside offer.
class Voters {
 public:
  /// `own_costs` are what the rows cost themselves as exemplars.
  Voters(const Costs& costs, std::vector<Index> rows, Span<float> weights,
         std::vector<float> own_costs, std::vector<Index> exemplars);

  /// Every point of the problem, in order.
  static Voters everyone(const Costs& costs, std::vector<Index> exemplars);

  const std::vector<Index>& rows() const { return rows_; }
  const std::vector<Payment>& payments() const { return payments_; }
  const std::vector<Index>& exemplars() const { return exemplars_; }
  /// -1 for a point that is no exemplar.
  Index label_of(Index exemplar) const { return label_of_[exemplar]; }
  std::vector<Index> labels() const;

  /// What the rows pay, and that with the exemplars' openings.
  double payment() const;
  double total() const;

  /// The label whose exemplar is needed least, and what dropping it would cost.
  std::pair<Index, double> cheapest_drop() const;

  /// For each kBatch of `candidates`, every row's costs.
  void fill(Indices candidates, BatchCosts* out) const;

  /// Gives a label to another exemplar, whose costs are in this lane of a filled batch.
  void swap(Index label, Index exemplar, const BatchCosts* batch, int lane);

  void drop(Index label);
  void move_to(std::vector<Index> exemplars);

 private:
  void settle(Indices places);

  const Costs* costs_;
  std::vector<Index> rows_, exemplars_, place_of_, label_of_, second_labels_;
  std::vector<float> own_costs_;
  std::vector<Payment> payments_;
};

}  // namespace affinityprop
