#pragma once

#include "pipeline/copies.hpp"

namespace affinityprop {

/// The quantile of the similarities, as if rows were repeated by their weights over the mean
/// weight. `points` are the rows with identical ones merged.
double quantile_preference(const Rows& rows, const Distinct& points, double q, std::uint64_t seed,
                           Runtime& runtime);

/// Scales a preference's depth below each row's self-similarity by the mean weight, so that the
/// unit of the weights decides nothing. One value if all rows get the same, or else one for each.
std::vector<double> in_unit_of_weights(const Rows& rows, double preference);

/// A small amount to add to a preference that many links tie with, or else 0. At the lowest
/// similarity a point should stand alone, and at the highest there should be few clusters.
double tie_break(const Rows& rows, double preference, Runtime& runtime);

}  // namespace affinityprop
