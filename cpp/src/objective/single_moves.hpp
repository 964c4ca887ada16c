#pragma once

#include "affinityprop/extraction.hpp"

namespace affinityprop {

/// What single changes would add to the net similarity of an assignment.
struct SingleMoves {
  double add_gain = -kInfinity, drop_gain = -kInfinity, swap_gain = -kInfinity;
  /// The median of how far an exemplar's preference is from its best link.
  double price = 0;
};

/// Tries every drop, and the adds and swaps of a few points in the clusters that are served worst.
/// It takes linear time.
SingleMoves best_single_moves(const Problem& problem, const Assignment& assignment,
                              std::uint64_t seed);

/// What dropping each exemplar alone would gain.
std::vector<double> drop_gains(const Problem& problem, const Assignment& found);

}  // namespace affinityprop
