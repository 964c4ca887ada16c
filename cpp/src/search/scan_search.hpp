#pragma once

#include "affinityprop/similarity.hpp"
#include "search/ranked_columns.hpp"

namespace affinityprop {

/// The most pairs that a source is asked for at once: they fit in the cache.
inline constexpr std::size_t kTilePairs = 1 << 18;

/// Tallies any source through its blocks. Of a `symmetric` one it asks for half.
Tally tally_blocks(const Similarity& similarity, bool symmetric, Span<double> weights, double low,
                   double high, Runtime& runtime);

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

 private:
  /// How many of the queries, in `order`, are best answered from the first one's columns.
  std::size_t batch_size(Span<Query> queries, Indices order) const;
};

}  // namespace affinityprop
