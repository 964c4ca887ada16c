#pragma once

#include "affinityprop/propagate.hpp"

namespace affinityprop {

/// Whether the options ask for what only the dense engine has.
bool needs_all_messages(const Options& options);

/// A range of blocks of rows.
struct Blocks {
  Index first, last;
};

inline Index block_count(Index n) { return (n - 1) / rows_per_block(n) + 1; }

std::unique_ptr<RowPass> dense_rows(const Problem& problem, const Options& options);

/// `short_lists` hold only the nearest columns, and what the others get is recomputed.
std::unique_ptr<RowPass> list_rows(const Problem& problem, std::shared_ptr<Neighbors> neighbors,
                                   Blocks blocks, bool short_lists);

/// For squared distances in up to three dimensions.
std::unique_ptr<RowPass> tile_rows(const Problem& problem, Blocks blocks);

}  // namespace affinityprop
