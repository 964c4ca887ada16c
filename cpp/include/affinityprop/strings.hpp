#pragma once

#include <cstdint>

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// s(i, k) = -(Levenshtein distance)^power. String i has the Unicode code points from `offsets[i]`
/// up to `offsets[i + 1]`. It works on a copy.
SimilarityPtr from_strings(Span<std::int64_t> offsets, Span<std::uint32_t> code_points,
                           Runtime& runtime, double power = 1);

}  // namespace affinityprop
