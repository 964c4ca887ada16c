// A customers by sites matrix as a square one, in which only customers have links, all to sites.

#include "affinityprop/constraints.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

template <class T>
class CustomersBySites final : public Similarity {
 public:
  CustomersBySites(MatrixView<T> matrix, EntryReader read, std::vector<Index> places)
      : Similarity(places.size()), matrix_(matrix), read_(read), places_(std::move(places)) {
    traits_.stored = true;
  }

  void block(Indices rows, Indices columns, double* out) const override {
    const EntryReader read = read_;
    for (Index i : rows) {
      if (places_[i] >= matrix_.rows) {
        out = std::fill_n(out, columns.size(), -kInfinity);
        continue;
      }
      const T* const row = matrix_.data + places_[i] * matrix_.row_stride;
      for (Index k : columns) {
        const std::int64_t site = places_[k] - matrix_.rows;
        *out++ = site < 0 ? -kInfinity : read(row[site * matrix_.column_stride]);
      }
    }
  }

  SimilarityPtr select(Indices points) const override {
    return std::make_shared<CustomersBySites>(matrix_, read_, take(places_, points));
  }

 private:
  MatrixView<T> matrix_;
  EntryReader read_;
  std::vector<Index> places_;
};

}  // namespace

template <class T>
SimilarityPtr from_customers_by_sites(MatrixView<T> matrix, Runtime& runtime,
                                      double distance_power) {
  const Index n =
      checked_size(std::int64_t{checked_size(matrix.rows)} + checked_size(matrix.columns));
  require(matrix.data != nullptr, "data must not be null");
  const EntryReader read(distance_power);
  runtime.parallel_ranges(matrix.rows, 256, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      for (std::int64_t k = 0; k < matrix.columns; ++k)
        read.check(matrix.data[i * matrix.row_stride + k * matrix.column_stride], i, k);
    }
  });
  return std::make_shared<CustomersBySites<T>>(matrix, read, index_range(0, n));
}

template SimilarityPtr from_customers_by_sites(MatrixView<float>, Runtime&, double);
template SimilarityPtr from_customers_by_sites(MatrixView<double>, Runtime&, double);

}  // namespace affinityprop
