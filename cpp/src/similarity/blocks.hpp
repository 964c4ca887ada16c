#pragma once

// Passes over many pairs of any source, a block at a time.

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// The most pairs that a source is asked for at once: they fit in the cache.
inline constexpr std::size_t kBlockPairs = 1 << 18;

/// Blocks are large both ways, as a source may have work to do for each row and each column.
inline constexpr std::size_t kBlockRows = 256;

/// Calls `visit(row's position, some columns, their similarities)` until all pairs are seen.
template <class Visit>
void for_each_piece(const Similarity& similarity, Indices rows, Indices columns, Runtime& runtime,
                    Visit&& visit) {
  const std::size_t height = std::min(kBlockRows, rows.size());
  const std::size_t width =
      std::min(kBlockPairs / std::max<std::size_t>(height, 1), columns.size());
  const std::unique_ptr<double[]> values(new double[height * width]);
  for (std::size_t top = 0; top < rows.size(); top += height) {
    for (std::size_t left = 0; left < columns.size(); left += width) {
      runtime.checkpoint();
      const Indices block_rows = rows.slice(top, height), piece = columns.slice(left, width);
      similarity.block(block_rows, piece, values.get());
      for (std::size_t j = 0; j < block_rows.size(); ++j) {
        visit(top + j, piece, values.get() + j * piece.size());
      }
    }
  }
}

/// Tallies any source through its blocks. Of a `symmetric` one it asks for half.
Tally tally_blocks(const Similarity& similarity, bool symmetric, Span<double> weights, double low,
                   double high, Runtime& runtime);

}  // namespace affinityprop
