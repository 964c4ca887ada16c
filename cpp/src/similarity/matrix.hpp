#pragma once

#include "similarity/shared.hpp"

namespace affinityprop {

/// Some points of a dense matrix, wherever its rows lie. Results are put together from single rows,
/// so they do not depend on who holds which.
class MatrixSelection : public Similarity {
 public:
  Index size() const override { return static_cast<Index>(places_.size()); }
  Traits traits() const override;
  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override;
  Copies copies(Runtime& runtime) const override;

  // These three use the matrix's own numbering.

  virtual Span<RowSurvey> surveys() const = 0;

  /// Of each suspect's row and column, apart from the diagonal.
  virtual Digests digests(Indices suspects, Runtime& runtime) const = 0;

  virtual std::vector<Tally> row_tallies(Indices rows, Span<double> weights, double low,
                                         double high, Runtime& runtime) const = 0;

 protected:
  explicit MatrixSelection(std::vector<Index> places) : places_(std::move(places)) {}

  /// Each point's row and column in the matrix.
  std::vector<Index> places_;
};

/// A matrix with all its rows in this process, or a slab of them. A slab gives its own rows' share
/// of the surveys and digests.
class StoredMatrix : public MatrixSelection {
 public:
  /// The first, and one past the last.
  virtual std::pair<Index, Index> held_rows() const = 0;

 protected:
  using MatrixSelection::MatrixSelection;
};

}  // namespace affinityprop
