#pragma once

#include "similarity/shared.hpp"

namespace affinityprop {

/// The caller's matrix or a slab of it, in its own numbering, with what one pass over it found.
class MatrixRows {
 public:
  /// The chunks have one width and one column stride, and start at `first_row`. A `condensed`
  /// upper triangle has a diagonal of zeros, and its rows begin with column 1.
  template <class T>
  MatrixRows(const std::vector<MatrixView<T>>& chunks, Index first_row, MatrixForm form,
             Runtime& runtime, bool condensed = false);

  Index size() const { return n_; }
  Span<RowSurvey> surveys() const { return surveys_; }

  /// The first, and one past the last.
  std::pair<Index, Index> held_rows() const { return {first_, last_}; }

  double at(Index i, Index k) const { return read_(entry(i, k)); }

  /// Empty unless the row's similarities lie side by side.
  Similarity::StoredRow in_place(Index i) const {
    if (stride_ != 1 || triangle_ != MatrixForm::whole || read_.reads_distances()) return {};
    if (has_floats_) return {nullptr, static_cast<const float*>(rows_[i])};
    return {static_cast<const double*>(rows_[i]), nullptr};
  }

  /// Calls `body(position, the row's similarities)`, with floats or doubles.
  template <class Body>
  void for_rows(Indices rows, Body&& body) const {
    const std::size_t pitch = n_ | 8;  // Not a power of two, which would share cache sets.
    std::unique_ptr<double[]> copy;
    for (std::size_t j = 0; j < rows.size(); ++j) {
      const Similarity::StoredRow row = in_place(rows[j]);
      if (row.floats) {
        body(j, row.floats);
        continue;
      }
      if (!row.doubles && j % rows_at_once() == 0) {
        const Indices part = rows.slice(j, rows_at_once());
        if (!copy) copy.reset(new double[part.size() * pitch]);
        has_floats_ ? gather<float>(part, pitch, copy.get())
                    : gather<double>(part, pitch, copy.get());
      }
      body(j, row.doubles ? row.doubles : &copy[j % rows_at_once() * pitch]);
    }
  }

 private:
  static constexpr std::size_t kRowsAtOnce = 16;

  /// Rows that run across the matrix's storage share cache lines with their neighbours.
  std::size_t rows_at_once() const {
    return stride_ == 1 && triangle_ == MatrixForm::whole ? 1 : kRowsAtOnce;
  }

  bool is_mirrored(Index i, Index k) const {
    return triangle_ != MatrixForm::whole && (triangle_ == MatrixForm::lower ? k > i : k < i);
  }

  template <class T>
  double entry(Index i, Index k) const {
    if (is_condensed_ && i == k) return 0;
    if (is_mirrored(i, k)) std::swap(i, k);
    return static_cast<const T*>(rows_[i])[(k - is_condensed_) * stride_];
  }
  double entry(Index i, Index k) const {
    return has_floats_ ? entry<float>(i, k) : entry<double>(i, k);
  }

  template <class T>
  void gather(Indices rows, std::size_t pitch, double* out) const;

  Index n_, first_, last_;
  std::int64_t stride_;
  bool has_floats_, is_condensed_;
  MatrixForm::Triangle triangle_;
  EntryReader read_;
  /// Null outside a slab.
  std::vector<const void*> rows_;
  std::vector<RowSurvey> surveys_;
};

}  // namespace affinityprop
