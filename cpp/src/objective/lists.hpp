#pragma once

#include "affinityprop/neighbors.hpp"
#include "base/common.hpp"

namespace affinityprop {

/// Whether lists that reach each row's second exemplar would take more than linear memory.
inline bool has_long_lists(const Problem& problem, std::size_t exemplars) {
  constexpr double kLongList = 256, kFewEntries = 4e6;
  const double length = 2.0 * problem.candidates().size() / (exemplars + 1);
  return !problem.similarity().traits().sparse && length > kLongList &&
         problem.size() * length > kFewEntries;
}

/// The caller's lists, checked, or else new ones.
inline std::shared_ptr<Neighbors> lists_for(const Problem& problem,
                                            std::shared_ptr<Neighbors> neighbors) {
  if (!neighbors) return std::make_shared<Neighbors>(problem);
  require(neighbors->serves(problem), "neighbors were made for another problem");
  return neighbors;
}

}  // namespace affinityprop
