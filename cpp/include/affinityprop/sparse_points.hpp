#pragma once

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// s(i, k) = -distance(i, k)^power between the rows of a sparse matrix, which is copied and stays
/// sparse. The copy counts against the memory limit. Metric::great_circle is refused.
SimilarityPtr from_sparse_points(SparseView points, Runtime& runtime,
                                 Metric metric = Metric::euclidean, double power = 2);

}  // namespace affinityprop
