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

/// How some rows stand to a set of exemplars. Similarities are unweighted.
struct Membership {
  /// Positions among the exemplars, or -1 for none.
  std::vector<Index> labels;
  /// To the row's own exemplar, and to the best of the others; -inf where there is no link.
  std::vector<double> similarity, second_similarity;
};

/// Rows get their `labels` if those are given, and else their most similar exemplar. An exemplar
/// has its own label, and a similarity of 0 in the place of that to itself.
Membership membership(const Similarity& similarity, Indices rows, Indices exemplars, Indices labels,
                      Runtime& runtime);

/// Here an exemplar's similarity is its preference, and an outside offer counts as one more
/// exemplar, with the label -1.
struct Assignment : Membership {
  /// In the order of their tie ranks.
  std::vector<Index> exemplars;
  double net_similarity = 0;
};

/// The points with positive evidence, or else the one with the largest self-responsibility.
std::vector<Index> exemplars_of(const Run& run);

/// Joins each point to its most similar exemplar, unless `labels` says which. Where a point has no
/// option, it becomes an exemplar, or its best candidate does if it is barred.
Assignment assign(const Problem& problem, std::vector<Index> exemplars, Indices labels = {});

/// For each label from 0 up, the member that would serve that cluster best.
std::vector<Index> medoids(const Problem& problem, Indices labels);

}  // namespace affinityprop
