#pragma once

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// s(i, k) = -distance(i, k)^power between the rows of a sparse matrix, which is copied and stays
/// sparse. Under Metric::cosine the rows may have any length, and `centred` takes each row's mean
/// off first, which gives the correlation distance. Rows without a direction are at distance 0 from
/// each other and 1 from the rest. Metric::great_circle is refused.
SimilarityPtr from_sparse_points(SparseView points, Metric metric = Metric::euclidean,
                                 double power = 2, bool centred = false);

}  // namespace affinityprop
