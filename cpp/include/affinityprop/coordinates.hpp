#pragma once

#include <vector>

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// The rows that a source of `from_points` compares, one after another: for an angle, unit vectors.
std::vector<double> compared_rows(const Similarity& points);

}  // namespace affinityprop
