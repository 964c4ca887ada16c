#pragma once

#include "affinityprop/local_search.hpp"
#include "objective/swaps/summary.hpp"

namespace affinityprop {

enum class Effort {
  /// Fewer rows and candidates.
  quick,
  /// Also tries detours out of the optimum that it reaches.
  usual,
  /// Also tries every candidate on all rows at the end, in quadratic time.
  exhaustive,
};

/// Improves exemplars by swaps, in time and memory about linear in the points. On the first rung a
/// few rows judge all of `candidates`. On each next one, more rows judge the fewer that did best,
/// and on the last all rows do.
CountedExemplars climb_ladder(const Costs& costs, const Summary& summary,
                              std::vector<Index> exemplars, std::vector<Index> candidates,
                              Effort effort, std::uint64_t seed);

}  // namespace affinityprop
