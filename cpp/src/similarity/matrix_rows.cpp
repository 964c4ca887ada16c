#include "similarity/matrix_rows.hpp"

namespace affinityprop {

template <class T>
MatrixRows::MatrixRows(const std::vector<MatrixView<T>>& chunks, Index first_row, MatrixForm form,
                       Runtime& runtime, bool condensed)
    : n_(checked_size(chunks[0].columns)),
      first_(first_row),
      last_(first_row),
      stride_(chunks[0].column_stride),
      has_floats_(std::is_same_v<T, float>),
      is_condensed_(condensed),
      triangle_(form.triangle),
      read_(form.distance_power),
      rows_(n_),
      surveys_(n_) {
  for (const MatrixView<T>& chunk : chunks) {
    require(chunk.data != nullptr, "data must not be null");
    require(first_ >= 0 && chunk.rows <= n_ - last_, "a slab's rows are out of range");
    for (Index j = 0; j < chunk.rows; ++j) rows_[last_++] = chunk.data + j * chunk.row_stride;
  }
  std::vector<std::uint64_t> keys(n_);
  for (Index k = 0; k < n_; ++k) keys[k] = scramble(k) | 1;
  runtime.parallel_ranges(
      last_ - first_, 2 * kRowsAtOnce, [&](std::size_t first, std::size_t last) {
        const std::vector<Index> part = index_range(first_ + first, first_ + last);
        for_rows(part, [&](std::size_t j, const auto* row) {
          surveys_[part[j]] = row_kernels(row).survey(row, n_, part[j], keys.data());
        });
      });
  for (Index i = first_; i < last_; ++i) {
    for (Index k = 0; surveys_[i].has_nan_or_positive_infinity; ++k) read_.check(entry(i, k), i, k);
  }
}

template <class T>
void MatrixRows::gather(Indices rows, std::size_t pitch, double* out) const {
  if (rows_at_once() == 1) {
    std::copy_n(static_cast<const T*>(rows_[rows[0]]), n_, out);
  } else {
    for (Index k = 0; k < n_; ++k) {
      for (std::size_t j = 0; j < rows.size(); ++j) out[j * pitch + k] = entry<T>(rows[j], k);
    }
  }
  for (std::size_t j = 0; j < rows.size() && read_.reads_distances(); ++j) {
    std::transform(out + j * pitch, out + j * pitch + n_, out + j * pitch, read_);
  }
}

template MatrixRows::MatrixRows(const std::vector<MatrixView<float>>&, Index, MatrixForm, Runtime&,
                                bool);
template MatrixRows::MatrixRows(const std::vector<MatrixView<double>>&, Index, MatrixForm, Runtime&,
                                bool);
template void MatrixRows::gather<float>(Indices, std::size_t, double*) const;
template void MatrixRows::gather<double>(Indices, std::size_t, double*) const;

}  // namespace affinityprop
