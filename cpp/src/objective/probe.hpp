#pragma once

#include "affinityprop/extraction.hpp"

namespace affinityprop {

/// What single changes would add to the net similarity of an assignment.
struct Probe {
  double add_gain = -kInfinity, drop_gain = -kInfinity, swap_gain = -kInfinity;
  /// The median of how far an exemplar's preference is from its best link.
  double price = 0;
};

/// Tries every drop, and the adds and swaps of a few points in the clusters that are served worst.
/// It takes linear time.
Probe probe(const Problem& problem, const Assignment& assignment, std::uint64_t seed);

}  // namespace affinityprop
