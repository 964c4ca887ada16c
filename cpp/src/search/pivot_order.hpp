#pragma once

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// A locality order without coordinates: it halves the points again and again, by which of two
/// far-apart members they lean to. Costs a few similarities for each point and level.
std::vector<Index> pivot_order(const Similarity& similarity, Runtime& runtime);

}  // namespace affinityprop
