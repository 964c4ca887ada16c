#pragma once

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// The links with s(i, k) >= `least_similarity`, and the diagonal, as a graph that owns its arrays.
/// Searches find them without an n by n array, and they count against the runtime's memory limit.
/// Given `columns`, only links into those are kept.
SimilarityPtr within_limit(const Similarity& similarity, double least_similarity, Runtime& runtime,
                           Indices columns = {});

/// The same links, stored nowhere: for a limit that a large share of the pairs meet.
SimilarityPtr limited(SimilarityPtr similarity, double least_similarity);

}  // namespace affinityprop
