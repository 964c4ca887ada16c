#pragma once

#include "similarity/matrix_rows.hpp"

namespace affinityprop {

/// Some points of a dense matrix, wherever its rows lie. Results are put together from single rows,
/// so they do not depend on who holds which.
class MatrixSelection : public Similarity {
 public:
  /// Null where `make_search` can read the rows itself.
  virtual std::unique_ptr<Search> search(Indices /*columns*/, Runtime&) const { return nullptr; }

  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override;
  Copies copies(Runtime& runtime) const override;

  // These three use the matrix's own numbering.

  virtual Span<RowSurvey> surveys() const = 0;

  /// Of each suspect's row and column, apart from the diagonal.
  virtual Digests digests(Indices suspects, Runtime& runtime) const = 0;

  virtual std::vector<Tally> row_tallies(Indices rows, Span<double> weights, double low,
                                         double high, Runtime& runtime) const = 0;

 protected:
  explicit MatrixSelection(std::vector<Index> places)
      : Similarity(places.size()), places_(std::move(places)) {
    traits_.stored = true;
  }

  /// Each point's row and column in the matrix.
  std::vector<Index> places_;
};

/// A matrix with all its rows in this process, or a slab of them. A slab gives its own rows' share
/// of the surveys and digests.
class StoredMatrix final : public MatrixSelection {
 public:
  StoredMatrix(std::shared_ptr<const MatrixRows> matrix, std::vector<Index> places);
  explicit StoredMatrix(const std::shared_ptr<const MatrixRows>& matrix)
      : StoredMatrix(matrix, index_range(0, matrix->size())) {}

  const MatrixRows& matrix() const { return *matrix_; }
  const std::vector<Index>& places() const { return places_; }
  std::pair<Index, Index> held_rows() const { return matrix_->held_rows(); }

  void block(Indices rows, Indices columns, double* out) const override;
  SimilarityPtr select(Indices points) const override;
  StoredRow stored_row(Index i) const override {
    return whole_ ? matrix_->in_place(i) : StoredRow{};
  }
  Span<RowSurvey> surveys() const override { return matrix_->surveys(); }
  Digests digests(Indices suspects, Runtime& runtime) const override;
  std::vector<Tally> row_tallies(Indices rows, Span<double> weights, double low, double high,
                                 Runtime& runtime) const override;

 private:
  std::shared_ptr<const MatrixRows> matrix_;
  bool whole_;
};

}  // namespace affinityprop
