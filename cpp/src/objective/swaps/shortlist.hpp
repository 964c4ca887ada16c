#pragma once

// Which candidates are worth trying next.

#include "objective/swaps/swap_search.hpp"

namespace affinityprop {

/// Points with a key each.
using Ranking = std::vector<std::pair<double, Index>>;

/// About `size` points: those of each group with the least keys, and more from larger groups.
/// `groups` gives each point's, from -1 up.
std::vector<Index> first_of_each(const Ranking& ranking, Indices groups, std::size_t size);

/// About `size` of the trials' candidates. Half did best of all, and half best in their clusters.
std::vector<Index> most_promising(std::vector<Trial> trials, Indices labels, std::size_t size);

}  // namespace affinityprop
