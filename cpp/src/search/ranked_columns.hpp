#pragma once

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// A query can only hit columns whose offset is above this.
double offset_bar(const Query& query);

/// Columns in falling order of offset, so that a scan can stop at the first hopeless one. They are
/// sorted in segments, one to a task.
class RankedColumns {
 public:
  RankedColumns(Indices columns, Runtime& runtime)
      : runtime_(runtime), columns_(columns.begin(), columns.end()) {}

  void set_offsets(const double* offsets);
  double offset(Index column) const { return offsets_ ? offsets_[column] : 0; }
  bool has_offsets() const { return offsets_ != nullptr; }
  Indices all() const { return columns_; }

  std::size_t count_above(double bar) const;

  /// The columns with an offset above `bar`. They may be kept in `storage`.
  Indices above(double bar, std::vector<Index>& storage) const;

  /// Needs offsets.
  std::vector<Index> highest(std::size_t count) const;

  /// One `run` of columns from every `stride`, jittered so that periodic data does not fool it.
  std::vector<Index> sample(int stride, std::size_t run = 1) const;

 private:
  std::size_t count_in_segment(std::size_t first, double bar) const;

  Runtime& runtime_;
  std::vector<Index> columns_, ranked_;
  std::vector<double> ranked_offsets_;
  const double* offsets_ = nullptr;
};

/// Positions of the queries, ordered so that neighbours need about the same columns.
std::vector<Index> order_by_bar(Span<Query> queries);

}  // namespace affinityprop
