#pragma once

#include "affinityprop/similarity.hpp"
#include "similarity/ranked_columns.hpp"

namespace affinityprop {

/// How many rows to ask for at once, for a block that fits in the cache.
inline std::size_t rows_per_request(std::size_t columns) {
  return std::clamp<std::size_t>((std::size_t{1} << 19) / (columns + 1), 1, 256);
}

/// Keeps the `rank` largest values that it is shown.
class Leaders {
 public:
  explicit Leaders(int rank) : values_(rank, -kInfinity) {}

  double last() const { return values_.back(); }

  void show(double value) {
    if (!(value > last())) return;
    std::size_t place = values_.size() - 1;
    for (; place > 0 && values_[place - 1] < value; --place) values_[place] = values_[place - 1];
    values_[place] = value;
  }

 private:
  std::vector<double> values_;
};

/// Searches any source by asking it for blocks.
class ScanSearch : public Search {
 public:
  ScanSearch(const Similarity& similarity, Indices columns, Runtime& runtime)
      : similarity_(similarity), runtime_(runtime), columns_(columns, similarity.size(), runtime) {}

  void set_offsets(const double* offsets) override { columns_.set_offsets(offsets); }
  void within(Span<Query> queries, const HitSink& sink) const override;
  void levels(Indices rows, int rank, int stride, double* out) const override;
  double effort(const Query& query) const override {
    return static_cast<double>(columns_.count_above(offset_bar(query)));
  }

 protected:
  /// Appends the hits among `columns`, whose unweighted similarities are `values`.
  void keep_hits(const Query& query, Indices columns, const double* values,
                 std::vector<Hit>& hits) const;

  const Similarity& similarity_;
  Runtime& runtime_;
  RankedColumns columns_;
};

}  // namespace affinityprop
