// A dense matrix of the caller's, read in place.

#include "similarity/scan_search.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kRowsPerTask = 32;

/// The matrix in its own numbering, with what one pass over it found.
template <class T>
class Stored {
 public:
  Stored(MatrixView<T> view, Runtime& runtime) : view_(view), n_(checked_size(view.rows)) {
    require(view.data != nullptr, "data must not be null");
    if (view.column_stride != 1 && view.row_stride == 1 && is_symmetric(runtime)) {
      std::swap(view_.row_stride, view_.column_stride);
    }
    std::vector<std::uint64_t> keys(n_);
    for (Index k = 0; k < n_; ++k) keys[k] = scramble(k) | 1;
    surveys_.resize(n_);
    runtime.parallel_ranges(n_, kRowsPerTask, [&](std::size_t first, std::size_t last) {
      for_rows(index_range(first, last), [&](std::size_t j, const T* row) {
        const auto i = static_cast<Index>(first + j);
        surveys_[i] = typed_kernels<T>().survey(row, n_, i, keys.data());
      });
    });
    for (Index i = 0; i < n_; ++i) {
      for (Index k = 0; surveys_[i].has_nan_or_positive_infinity; ++k) {
        if (!(at(i, k) < kInfinity)) throw bad_similarity(at(i, k), i, k);
      }
    }
  }

  Index size() const { return n_; }
  bool has_contiguous_rows() const { return view_.column_stride == 1; }
  const T* row(Index i) const { return view_.data + i * view_.row_stride; }
  double at(Index i, Index k) const { return row(i)[k * view_.column_stride]; }
  const RowSurvey& survey(Index i) const { return surveys_[i]; }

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
      for (Index k = 0; k < n_; ++k) {
        const T* column = view_.data + k * view_.column_stride;
        if (k + 16 < n_) __builtin_prefetch(row(part[0]) + (k + 16) * view_.column_stride);
        for (std::size_t j = 0; j < part.size(); ++j) {
          copy[j * pitch + k] = column[part[j] * view_.row_stride];
        }
      }
      for (std::size_t j = 0; j < part.size(); ++j) body(first + j, copy.get() + j * pitch);
    }
  }

 private:
  bool is_symmetric(Runtime& runtime) const {
    std::atomic<bool> symmetric{true};
    runtime.parallel_ranges(n_, kRowsPerTask, [&](Index first, Index last) {
      for (Index k = first; k < n_ && symmetric; ++k) {
        bool equal = true;
        for (Index i = first; i < last; ++i) equal &= at(i, k) == at(k, i);
        if (!equal) symmetric = false;
      }
    });
    return symmetric;
  }

  MatrixView<T> view_;
  Index n_;
  std::vector<RowSurvey> surveys_;
};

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
      const Index count = typed_kernels<T>().find_above(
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
class Matrix final : public Similarity {
 public:
  Matrix(std::shared_ptr<const Stored<T>> matrix, std::vector<Index> places)
      : matrix_(std::move(matrix)),
        places_(std::move(places)),
        whole_(places_ == index_range(0, matrix_->size())) {}

  Index size() const override { return static_cast<Index>(places_.size()); }

  Traits traits() const override {
    Traits traits;
    traits.stored = true;
    traits.pair_cost = 0.3;
    return traits;
  }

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

  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override {
    std::vector<double> stored_weights(matrix_->size());
    for (Index k = 0; k < size(); ++k) stored_weights[places_[k]] = weights[k];
    const auto count = [&](Index first, Index last, Tally& tally) {
      const Indices rows = Indices(places_).slice(first, last - first);
      matrix_->for_rows(rows, [&](std::size_t j, const T* row) {
        tally_row(row, rows[j], stored_weights, weights[first + j], tally);
      });
    };
    return tally_rows(size(), kRowsPerTask, low, high, runtime, count);
  }

  Copies copies(Runtime& runtime) const override {
    std::vector<double> largest(size());
    std::vector<std::uint64_t> fingerprints(size());
    for (Index i = 0; i < size(); ++i) {
      largest[i] = matrix_->survey(places_[i]).largest;
      fingerprints[i] = matrix_->survey(places_[i]).fingerprint;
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
    Digests digests(size());
    runtime.parallel_ranges(suspects.size(), 64, [&](std::size_t first, std::size_t last) {
      for (Index other = 0; other < matrix_->size(); ++other) {
        for (Index i : Indices(suspects).slice(first, last - first)) {
          if (other == places_[i]) continue;
          const double from = matrix_->at(places_[i], other), to = matrix_->at(other, places_[i]);
          digests.rows[i] += Digests::term(other, from);
          digests.columns[i] += Digests::term(other, to);
        }
      }
    });
    for (Index i = 0; i < size(); ++i) digests.add_diagonal(i, places_[i], largest[i]);
    return {digests.group(), std::move(largest)};
  }

 private:
  std::shared_ptr<const Stored<T>> matrix_;
  std::vector<Index> places_;
  bool whole_;
};

}  // namespace

template <class T>
SimilarityPtr from_matrix(MatrixView<T> matrix, Runtime& runtime) {
  require_square(matrix.rows, matrix.columns);
  auto stored = std::make_shared<const Stored<T>>(matrix, runtime);
  return std::make_shared<Matrix<T>>(stored, index_range(0, stored->size()));
}

template SimilarityPtr from_matrix(MatrixView<float>, Runtime&);
template SimilarityPtr from_matrix(MatrixView<double>, Runtime&);

}  // namespace affinityprop
