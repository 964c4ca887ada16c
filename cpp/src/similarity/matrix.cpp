// A dense matrix of the caller's, read in place.

#include "similarity/matrix.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kRowsPerTask = 32;

template <class T>
bool is_symmetric(const MatrixView<T>& matrix, Runtime& runtime) {
  const auto at = [&](Index i, Index k) {
    return matrix.data[i * matrix.row_stride + k * matrix.column_stride];
  };
  std::atomic<bool> symmetric{true};
  runtime.parallel_ranges(matrix.rows, kRowsPerTask, [&](Index first, Index last) {
    for (Index k = first; k < matrix.rows && symmetric; ++k) {
      bool equal = true;
      for (Index i = first; i < last; ++i) equal &= at(i, k) == at(k, i);
      if (!equal) symmetric = false;
    }
  });
  return symmetric;
}

}  // namespace

Tally MatrixSelection::tally(Span<double> weights, double low, double high,
                             Runtime& runtime) const {
  std::vector<double> stored_weights(surveys().size());
  for (Index k = 0; k < size(); ++k) stored_weights[places_[k]] = weights[k];
  std::vector<Tally> rows = row_tallies(places_, stored_weights, low, high, runtime);
  const auto gather = [&](Index first, Index last, Tally& tally) {
    for (Index i = first; i < last; ++i) tally.merge(Tally(std::move(rows[i])));
  };
  return tally_rows(size(), kRowsPerTask, low, high, runtime, gather);
}

Copies MatrixSelection::copies(Runtime& runtime) const {
  const Span<RowSurvey> surveyed = surveys();
  std::vector<double> largest(size());
  std::vector<std::uint64_t> fingerprints(size());
  for (Index i = 0; i < size(); ++i) {
    largest[i] = surveyed[places_[i]].largest;
    fingerprints[i] = surveyed[places_[i]].fingerprint;
  }
  // The quick fingerprints leave a few suspects, whose rows and columns are then read whole.
  const auto alike = first_equal(fingerprints, [](Index, Index) { return true; });
  std::vector<bool> is_suspect(size());
  for (Index i = 0; i < size(); ++i) {
    if (alike[i] != i) is_suspect[i] = is_suspect[alike[i]] = true;
  }
  std::vector<Index> suspects;
  for (Index i = 0; i < size(); ++i) {
    if (is_suspect[i]) suspects.push_back(i);
  }
  const Digests found = digests(take(places_, suspects), runtime);
  Digests all(size());
  for (std::size_t j = 0; j < suspects.size(); ++j) {
    all.rows[suspects[j]] = found.rows[j];
    all.columns[suspects[j]] = found.columns[j];
  }
  for (Index i = 0; i < size(); ++i) all.add_diagonal(i, places_[i], largest[i]);
  return {all.group(), std::move(largest)};
}

StoredMatrix::StoredMatrix(std::shared_ptr<const MatrixRows> matrix, std::vector<Index> places)
    : MatrixSelection(std::move(places)),
      matrix_(std::move(matrix)),
      whole_(places_ == index_range(0, matrix_->size())) {}

void StoredMatrix::block(Indices rows, Indices columns, double* out) const {
  for (Index i : rows) {
    const StoredRow row = matrix_->in_place(places_[i]);
    // Bare loops keep many cache misses in flight.
    if (row.doubles) {
      for (Index k : columns) *out++ = row.doubles[places_[k]];
    } else if (row.floats) {
      for (Index k : columns) *out++ = row.floats[places_[k]];
    } else {
      for (Index k : columns) *out++ = matrix_->at(places_[i], places_[k]);
    }
  }
}

SimilarityPtr StoredMatrix::select(Indices points) const {
  return std::make_shared<StoredMatrix>(matrix_, take(places_, points));
}

Digests StoredMatrix::digests(Indices suspects, Runtime& runtime) const {
  const auto is_held = [held = held_rows()](Index i) { return held.first <= i && i < held.second; };
  Digests digests(static_cast<Index>(suspects.size()));
  runtime.parallel_ranges(suspects.size(), 64, [&](std::size_t first, std::size_t last) {
    for (Index other = 0; other < matrix_->size(); ++other) {
      for (std::size_t j = first; j < last; ++j) {
        const Index i = suspects[j];
        if (other == i) continue;
        if (is_held(i)) digests.rows[j] += Digests::term(other, matrix_->at(i, other));
        if (is_held(other)) digests.columns[j] += Digests::term(other, matrix_->at(other, i));
      }
    }
  });
  return digests;
}

std::vector<Tally> StoredMatrix::row_tallies(Indices rows, Span<double> weights, double low,
                                             double high, Runtime& runtime) const {
  std::vector<Tally> tallies(rows.size(), Tally{low, high});
  runtime.parallel_ranges(rows.size(), kRowsPerTask, [&](std::size_t first, std::size_t last) {
    Tally tally{low, high};
    matrix_->for_rows(rows.slice(first, last - first), [&](std::size_t j, const auto* row) {
      tally_row(row, rows[first + j], weights, weights[rows[first + j]], tally);
      tallies[first + j] = tally;
      tally.total = tally.above = tally.at_high = tally.at_low = 0;
      tally.inside.clear();
    });
  });
  return tallies;
}

template <class T>
SimilarityPtr from_matrix(MatrixView<T> matrix, Runtime& runtime, MatrixForm form) {
  require_square(matrix.rows, matrix.columns);
  checked_size(matrix.rows);
  require(matrix.data != nullptr, "data must not be null");
  if (form.triangle == MatrixForm::whole && matrix.column_stride != 1 && matrix.row_stride == 1 &&
      is_symmetric(matrix, runtime)) {
    std::swap(matrix.row_stride, matrix.column_stride);
  }
  return std::make_shared<StoredMatrix>(
      std::make_shared<MatrixRows>(std::vector<MatrixView<T>>{matrix}, 0, form, runtime));
}

template <class T>
SimilarityPtr from_condensed(Span<T> entries, Runtime& runtime, double distance_power) {
  const auto n = static_cast<std::int64_t>(std::sqrt(2.0 * entries.size())) + 1;
  require(n > 1 && static_cast<std::size_t>(n * (n - 1) / 2) == entries.size(),
          "data is no condensed matrix: its length is not n (n - 1) / 2 for any n above 1");
  std::vector<MatrixView<T>> rows;
  for (std::int64_t i = 0; i < n; ++i)
    rows.push_back({entries.data() + (i * n - i * (i + 3) / 2), 1, n});
  const MatrixForm form = {distance_power, MatrixForm::upper};
  return std::make_shared<StoredMatrix>(std::make_shared<MatrixRows>(rows, 0, form, runtime, true));
}

template SimilarityPtr from_condensed(Span<float>, Runtime&, double);
template SimilarityPtr from_condensed(Span<double>, Runtime&, double);
template SimilarityPtr from_matrix(MatrixView<float>, Runtime&, MatrixForm);
template SimilarityPtr from_matrix(MatrixView<double>, Runtime&, MatrixForm);

}  // namespace affinityprop
