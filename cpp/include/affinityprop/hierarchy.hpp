#pragma once

#include <vector>

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// With m clusters to start from, merge j makes cluster m + j.
struct Merge {
  Index first, second;
  /// The member of the union with the best mean similarity from the union; the lowest on ties.
  Index exemplar;
  /// The mean of the two sides' mean similarities to the exemplar.
  double linkage;
};

/// Merges the pair of clusters with the largest linkage until one is left, or until forbidden links
/// leave no pair a joint exemplar. `labels` run from 0 without gaps, and `diagonal` has each
/// point's similarity to itself. Holds m by n sums, or for a sparse source at most its links.
/// A `barred` point is never a joint exemplar.
std::vector<Merge> agglomerate(const Similarity& similarity, Span<double> diagonal, Indices labels,
                               Runtime& runtime, Indices barred = {});

}  // namespace affinityprop
