#pragma once

#include "affinityprop/similarity.hpp"
#include "search/collector.hpp"
#include "search/ranked_columns.hpp"

namespace affinityprop {

/// Searches any source by asking it for blocks.
class ScanSearch : public Search {
 public:
  ScanSearch(const Similarity& similarity, Indices columns, Runtime& runtime)
      : similarity_(similarity), runtime_(runtime), columns_(columns, runtime) {}

  void set_offsets(const double* offsets) override { columns_.set_offsets(offsets); }
  void within(Span<Query> queries, const HitSink& sink) const override;
  void levels(Indices rows, int rank, int stride, double* out) const override;
  double effort(const Query& query) const override {
    return static_cast<double>(columns_.count_above(offset_bar(query)));
  }

 protected:
  /// Shows the collector some columns. Without offsets they must come in the search's order.
  void show(Collector& collector, Indices columns, const double* values) const;

  /// Answers one query from the columns that could be its hits.
  std::vector<Hit>& answer(const Query& query, Indices suspects, Collector& collector,
                           std::vector<double>& values) const;

  const Similarity& similarity_;
  Runtime& runtime_;
  RankedColumns columns_;

 private:
  /// Answers what it can from a few columns, and marks those queries.
  std::vector<bool> answer_from_highest(Span<Query> queries, const HitSink& sink) const;

  /// How many of the queries, in `order`, are best answered from the first one's columns.
  std::size_t batch_size(Span<Query> queries, Indices order) const;
};

}  // namespace affinityprop
