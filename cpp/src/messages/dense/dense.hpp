#pragma once

#include <cmath>

#include "affinityprop/row_pass.hpp"
#include "messages/kernels.hpp"

namespace affinityprop {

/// The textbook's n by n messages. A row takes its availabilities, its responsibilities and its
/// share of the column sums while it is in the cache, so an iteration streams through memory once.
/// The diagonals of its matrices mean nothing: the driver holds those messages.
class DenseRows final : public RowPass {
 public:
  DenseRows(const Problem& problem, bool tracks_criterion, bool keeps_messages);

  void run(const RowInput& input, RowOutput& output) override;

  /// Applies the pending availabilities now, where the next run() would.
  void settle(const double* column_total, double damping);

  /// After settle(): whether each off-diagonal entry of R + A is near its value at the last call.
  bool criterion_is_steady(double tolerance, double typical);

  /// Gives up R and A as row-major n by n arrays.
  std::pair<std::vector<double>, std::vector<double>> take_messages();

 private:
  /// Calls `body(row, similarities)` for the rows of a block, with float or double similarities.
  template <class Body>
  void for_rows(std::size_t block, Body&& body);

  /// Rows are padded to whole groups of columns, and so aligned.
  using Matrix = std::vector<Lanes>;
  double* row_of(Matrix& matrix, std::size_t i) const { return matrix[i * pitch_].lane; }

  const Problem& problem_;
  std::size_t n_, pitch_, block_rows_;
  Reservation memory_;
  /// Computed similarities, which would cost too much to compute in every iteration.
  std::unique_ptr<double[]> similarities_;
  Matrix responsibility_, availability_, criterion_, column_total_;
  bool settled_ = false;
};

/// The criterion rule for one entry. -inf, a forbidden link, never changes.
inline bool is_steady(double before, double after, double tolerance, double typical) {
  return before == after || std::abs(after - before) <= tolerance * (std::abs(after) + typical);
}

}  // namespace affinityprop
