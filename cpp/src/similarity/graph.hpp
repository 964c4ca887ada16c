#pragma once

#include "similarity/shared.hpp"

namespace affinityprop {

/// The links among some of a sparse matrix's points. Everything is linear in the stored entries.
class Graph final : public Similarity {
 public:
  /// `owner` may keep the matrix's arrays alive.
  Graph(SparseView matrix, EntryReader read, std::vector<Index> places,
        std::shared_ptr<const void> owner = nullptr);

  /// Calls `body(column, similarity)` for the finite off-diagonal entries of a row.
  template <class Body>
  void for_row(Index row, Body&& body) const {
    const Index place = places_[row];
    for (std::int64_t entry = matrix_.offsets[place]; entry < matrix_.offsets[place + 1]; ++entry) {
      const Index k = point_at_[matrix_.indices[entry]];
      if (k < 0 || k == row) continue;
      const double value = read_(matrix_.values[entry]);
      if (value != -kInfinity) body(k, value);
    }
  }

  void block(Indices rows, Indices columns, double* out) const override;
  SimilarityPtr select(Indices points) const override;
  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override;
  Copies copies(Runtime& runtime) const override;
  void column_sums(Indices members, Span<double> weights, Span<double> bonus, double* out,
                   Runtime& runtime) const override;

 private:
  SparseView matrix_;
  EntryReader read_;
  /// Each point's row and column in the matrix, and the reverse, with -1 for those left out.
  std::vector<Index> places_, point_at_;
  std::shared_ptr<const void> owner_;
};

}  // namespace affinityprop
