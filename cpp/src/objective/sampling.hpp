#pragma once

#include "affinityprop/problem.hpp"

namespace affinityprop {

/// Up to `size` of the points in rising order, each about in proportion to its `odds`. This is
/// priority sampling, which needs no logarithm, and so has the same bits everywhere.
std::vector<Index> draw(const Problem& problem, Indices points, Span<double> odds, std::size_t size,
                        std::uint64_t seed);

/// Up to `most` of the indices below n, at even steps.
std::vector<Index> evenly_spread(Index n, Index most);

void shuffle(std::vector<Index>& points, std::uint64_t seed);

}  // namespace affinityprop
