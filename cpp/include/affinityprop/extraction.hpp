#pragma once

#include <vector>

#include "affinityprop/problem.hpp"
#include "affinityprop/propagate.hpp"

namespace affinityprop {

/// Row-major, `count` to a row, most similar first; -1 and -inf where links run out.
struct Nearest {
  /// Positions in the columns that were searched.
  std::vector<Index> positions;
  std::vector<double> similarities;
};

/// Each row's `count` most similar columns other than itself. Ties go to the earlier column.
Nearest nearest(const Similarity& similarity, Indices rows, Indices columns, int count,
                Runtime& runtime);

struct Assignment {
  /// In the order of their tie ranks.
  std::vector<Index> exemplars;
  /// Positions in `exemplars`.
  std::vector<Index> labels;
  /// Unweighted, to the point's own exemplar; an exemplar has its preference.
  std::vector<double> similarity;
  /// The best of the other exemplars and the unweighted similarity to it, or -1 and -inf.
  std::vector<Index> second_labels;
  std::vector<double> second_similarity;
  double net_similarity = 0;
};

/// The points with positive evidence, or else the one with the largest self-responsibility.
std::vector<Index> exemplars_of(const Run& run);

/// Joins each point to its most similar exemplar. Where a point has a link to none, it becomes one,
/// or its best candidate does if it is barred.
Assignment assign(const Problem& problem, std::vector<Index> exemplars);

/// For each label from 0 up, the member that would serve that cluster best.
std::vector<Index> medoids(const Problem& problem, Indices labels);

}  // namespace affinityprop
