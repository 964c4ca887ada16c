// A dense matrix of the caller's, read in place.

#include "similarity/matrix.hpp"

#include "affinityprop/distributed.hpp"
#include "base/platform.hpp"
#include "search/scan_search.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kRowsPerTask = 32;

/// The matrix or a slab of it, in its own numbering, with what one pass over it found.
template <class T>
class Stored {
 public:
  /// The chunks have one width and one column stride, and start at `first_row`.
  Stored(const std::vector<MatrixView<T>>& chunks, Index first_row, Runtime& runtime)
      : n_(checked_size(chunks[0].columns)),
        stride_(chunks[0].column_stride),
        first_(first_row),
        last_(first_row),
        rows_(n_),
        surveys_(n_) {
    for (const MatrixView<T>& chunk : chunks) {
      require(chunk.data != nullptr, "data must not be null");
      require(first_ >= 0 && chunk.rows <= n_ - last_, "a slab's rows are out of range");
      for (Index j = 0; j < chunk.rows; ++j) rows_[last_++] = chunk.data + j * chunk.row_stride;
    }
    std::vector<std::uint64_t> keys(n_);
    for (Index k = 0; k < n_; ++k) keys[k] = scramble(k) | 1;
    runtime.parallel_ranges(last_ - first_, kRowsPerTask, [&](std::size_t first, std::size_t last) {
      const std::vector<Index> part = index_range(first_ + first, first_ + last);
      for_rows(part, [&](std::size_t j, const T* row) {
        surveys_[part[j]] = similarity_kernels().rows.of<T>().survey(row, n_, part[j], keys.data());
      });
    });
    for (Index i = first_; i < last_; ++i) {
      for (Index k = 0; surveys_[i].has_nan_or_positive_infinity; ++k) {
        if (!(at(i, k) < kInfinity)) throw bad_similarity(at(i, k), i, k);
      }
    }
  }

  Index size() const { return n_; }
  std::pair<Index, Index> held_rows() const { return {first_, last_}; }
  bool has_contiguous_rows() const { return stride_ == 1; }
  const T* row(Index i) const { return rows_[i]; }
  double at(Index i, Index k) const { return rows_[i][k * stride_]; }
  Span<RowSurvey> surveys() const { return surveys_; }

  /// Calls `body(position, contiguous row)`. Strided rows are copied several at a time, since
  /// neighbouring ones share cache lines.
  template <class Body>
  void for_rows(Indices rows, Body&& body) const {
    if (has_contiguous_rows()) {
      for (std::size_t j = 0; j < rows.size(); ++j) body(j, row(rows[j]));
      return;
    }
    constexpr std::size_t kAtOnce = 16;
    const std::size_t pitch = n_ | 8;  // Not a power of two, which would share cache sets.
    const std::unique_ptr<T[]> copy(new T[std::min(kAtOnce, rows.size()) * pitch]);
    for (std::size_t first = 0; first < rows.size(); first += kAtOnce) {
      const Indices part = rows.slice(first, kAtOnce);
      const T* starts[kAtOnce] = {};
      for (std::size_t j = 0; j < part.size(); ++j) starts[j] = row(part[j]);
      for (Index k = 0; k < n_; ++k) {
        if (k + 16 < n_) prefetch(starts[0] + (k + 16) * stride_);
        for (std::size_t j = 0; j < part.size(); ++j) copy[j * pitch + k] = starts[j][k * stride_];
      }
      for (std::size_t j = 0; j < part.size(); ++j) body(first + j, copy.get() + j * pitch);
    }
  }

 private:
  Index n_;
  std::int64_t stride_;
  Index first_, last_;
  /// Null outside a slab.
  std::vector<const T*> rows_;
  std::vector<RowSurvey> surveys_;
};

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

/// Streams through whole rows where many columns matter, and picks out single entries where few do.
template <class T>
class MatrixSearch final : public ScanSearch {
 public:
  MatrixSearch(const Similarity& similarity, const Stored<T>& matrix, Indices places,
               Indices columns, Runtime& runtime)
      : ScanSearch(similarity, columns, runtime),
        matrix_(matrix),
        places_(places),
        stored_offsets_(matrix.size(), -kInfinity),
        column_at_(matrix.size()) {
    for (Index k : columns) {
      stored_offsets_[places_[k]] = 0;
      column_at_[places_[k]] = k;
    }
  }

  void set_offsets(const double* offsets) override {
    ScanSearch::set_offsets(offsets);
    for (Index k : columns_.all()) stored_offsets_[places_[k]] = offsets[k];
  }

  /// A stray entry costs a cache line.
  double effort(const Query& query) const override {
    return std::min<double>(kLineCost * ScanSearch::effort(query), matrix_.size());
  }

  void within(Span<Query> queries, const HitSink& sink) const override {
    std::vector<Index> storage, streamed, streamed_rows;
    std::vector<double> values;
    std::vector<Hit> hits;
    for (std::size_t position = 0; position < queries.size(); ++position) {
      const Query& query = queries[position];
      if (effort(query) >= matrix_.size()) {
        streamed.push_back(static_cast<Index>(position));
        streamed_rows.push_back(places_[query.row]);
        continue;
      }
      const Indices columns = columns_.above(offset_bar(query), storage);
      values.resize(columns.size());
      similarity_.block({&query.row, 1}, columns, values.data());
      hits.clear();
      keep_hits(query, columns, values.data(), hits);
      sink(position, hits);
    }
    if (streamed.empty()) return;
    const std::unique_ptr<Index[]> found(new Index[matrix_.size() + kFoundPadding]);
    matrix_.for_rows(streamed_rows, [&](std::size_t j, const T* row) {
      runtime_.checkpoint();
      const Query& query = queries[streamed[j]];
      const Index count = similarity_kernels().rows.of<T>().find_above(
          row, matrix_.size(), query.weight, stored_offsets_.data(), query.floor, found.get());
      hits.resize(count);
      std::size_t kept = 0;
      for (Index place : Indices(found.get(), count)) {
        hits[kept] = {column_at_[place], query.weight * row[place]};
        kept += place != streamed_rows[j];
      }
      hits.resize(kept);
      sink(streamed[j], hits);
    });
  }

 private:
  static constexpr double kLineCost = 12;

  const Stored<T>& matrix_;
  Indices places_;
  /// In the matrix's own numbering; -inf for columns outside the search.
  std::vector<double> stored_offsets_;
  std::vector<Index> column_at_;
};

template <class T>
class Matrix final : public StoredMatrix {
 public:
  Matrix(std::shared_ptr<const Stored<T>> matrix, std::vector<Index> places)
      : StoredMatrix(std::move(places)),
        matrix_(std::move(matrix)),
        whole_(places_ == index_range(0, matrix_->size())) {}

  void block(Indices rows, Indices columns, double* out) const override {
    for (Index i : rows) {
      for (Index k : columns) *out++ = matrix_->at(places_[i], places_[k]);
    }
  }

  SimilarityPtr select(Indices points) const override {
    return std::make_shared<Matrix>(matrix_, take(places_, points));
  }

  std::unique_ptr<Search> search(Indices columns, Runtime& runtime) const override {
    return std::make_unique<MatrixSearch<T>>(*this, *matrix_, places_, columns, runtime);
  }

  StoredRow stored_row(Index i) const override {
    if (!whole_ || !matrix_->has_contiguous_rows()) return {};
    if constexpr (std::is_same_v<T, double>) {
      return {matrix_->row(i), nullptr};
    } else {
      return {nullptr, matrix_->row(i)};
    }
  }

  std::pair<Index, Index> held_rows() const override { return matrix_->held_rows(); }

  Span<RowSurvey> surveys() const override { return matrix_->surveys(); }

  Digests digests(Indices suspects, Runtime& runtime) const override {
    const auto is_held = [held = held_rows()](Index i) {
      return held.first <= i && i < held.second;
    };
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

  std::vector<Tally> row_tallies(Indices rows, Span<double> weights, double low, double high,
                                 Runtime& runtime) const override {
    std::vector<Tally> tallies(rows.size(), Tally{low, high});
    runtime.parallel_ranges(rows.size(), kRowsPerTask, [&](std::size_t first, std::size_t last) {
      Tally tally{low, high};
      matrix_->for_rows(rows.slice(first, last - first), [&](std::size_t j, const T* row) {
        tally_row(row, rows[first + j], weights, weights[rows[first + j]], tally);
        tallies[first + j] = tally;
        tally.total = tally.above = tally.at_high = tally.at_low = 0;
        tally.inside.clear();
      });
    });
    return tallies;
  }

 private:
  std::shared_ptr<const Stored<T>> matrix_;
  bool whole_;
};

template <class T>
SimilarityPtr matrix_of(const std::vector<MatrixView<T>>& chunks, Index first_row,
                        Runtime& runtime) {
  auto stored = std::make_shared<const Stored<T>>(chunks, first_row, runtime);
  return std::make_shared<Matrix<T>>(stored, index_range(0, stored->size()));
}

}  // namespace

Similarity::Traits MatrixSelection::traits() const {
  Traits traits;
  traits.stored = true;
  return traits;
}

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

template <class T>
SimilarityPtr from_matrix(MatrixView<T> matrix, Runtime& runtime) {
  require_square(matrix.rows, matrix.columns);
  checked_size(matrix.rows);
  require(matrix.data != nullptr, "data must not be null");
  if (matrix.column_stride != 1 && matrix.row_stride == 1 && is_symmetric(matrix, runtime)) {
    std::swap(matrix.row_stride, matrix.column_stride);
  }
  return matrix_of<T>({matrix}, 0, runtime);
}

template <class T>
SimilarityPtr from_slab(const std::vector<MatrixView<T>>& chunks, Index first_row,
                        Runtime& runtime) {
  require(!chunks.empty(), "a slab needs at least one chunk");
  for (const MatrixView<T>& chunk : chunks) {
    require(chunk.columns == chunks[0].columns && chunk.column_stride == 1,
            "a slab's chunks must have one width, and contiguous rows");
  }
  return matrix_of(chunks, first_row, runtime);
}

template SimilarityPtr from_matrix(MatrixView<float>, Runtime&);
template SimilarityPtr from_matrix(MatrixView<double>, Runtime&);
template SimilarityPtr from_slab(const std::vector<MatrixView<float>>&, Index, Runtime&);
template SimilarityPtr from_slab(const std::vector<MatrixView<double>>&, Index, Runtime&);

}  // namespace affinityprop
