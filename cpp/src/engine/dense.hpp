#pragma once

#include <cmath>

#include "affinityprop/row_pass.hpp"
#include "kernels/kernels.hpp"

namespace affinityprop {

/// The textbook's n by n messages. A row takes its availabilities, its responsibilities and its
/// share of the column sums while it is in the cache, so an iteration streams through memory once.
/// The diagonals of its matrices mean nothing: the driver holds those messages.
class DenseRows final : public RowPass {
 public:
  DenseRows(const Problem& problem, bool tracks_criterion);

  void run(const RowInput& input, RowOutput& output) override;

  /// Applies the pending availabilities now, where the next run() would.
  void settle(const double* column_total, double damping);

  /// After settle(): whether each off-diagonal entry of R + A is near its value at the last call.
  bool criterion_is_steady(double tolerance, double typical);

  std::vector<double> responsibility, availability;

 private:
  /// Calls `body(row, similarities)` for the rows of a block, with float or double similarities.
  template <class Body>
  void for_rows(std::size_t block, Body&& body);

  const Problem& problem_;
  std::size_t n_, block_rows_;
  Reservation memory_;
  /// Computed similarities, which would cost too much to compute in every iteration.
  std::unique_ptr<double[]> similarities_;
  std::vector<double> criterion_;
  bool settled_ = false;
};

/// The criterion rule for one entry. -inf, a forbidden link, never changes.
inline bool is_steady(double before, double after, double tolerance, double typical) {
  return before == after || std::abs(after - before) <= tolerance * (std::abs(after) + typical);
}

}  // namespace affinityprop
