#pragma once

#include <optional>

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// Up to this many points a quantile of computed similarities is exact, and above it an estimate.
/// One of stored similarities is always exact.
inline constexpr Index kExactQuantileLimit = 30000;

/// The quantile `q` of the finite off-diagonal similarities together with `extra`, which is the
/// place for the diagonal. A pair weighs w(i) * w(k); whole weights act as repeats, with NumPy's
/// linear interpolation. Empty if there are no values. Needs no n by n array.
std::optional<double> quantile(const Similarity& similarity, double q, Span<double> weights,
                               Span<WeightedValue> extra, std::uint64_t seed, Runtime& runtime);

}  // namespace affinityprop
