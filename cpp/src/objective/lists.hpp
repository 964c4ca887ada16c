#pragma once

#include "affinityprop/neighbors.hpp"
#include "base/common.hpp"

namespace affinityprop {

/// How many clusters of one size would give a row as many others in its cluster as these labels do.
/// A row without a cluster is alone.
inline double effective_count(Indices labels) {
  std::vector<double> sizes(labels.size());
  double pairs = 0;
  for (Index label : labels) pairs += label < 0 ? 1 : 2 * ++sizes[label] - 1;
  return 1.0 * labels.size() * labels.size() / pairs;
}

/// Whether lists that reach each row's second exemplar would take more than linear memory.
inline bool has_long_lists(const Problem& problem, double clusters) {
  constexpr double kLongList = 256, kFewEntries = 4e6;
  const double length = 2.0 * problem.candidates().size() / clusters;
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
