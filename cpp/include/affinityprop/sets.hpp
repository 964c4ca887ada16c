#pragma once

#include <cstdint>

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// Two sets are as far apart as the number of members that only one has, divided by...
struct SetDistance {
  /// ...this, which gives Hamming's distance; or if it is 0 by the size of their union, which gives
  /// Jaccard's.
  double divisor = 0;
  double power = 1;
};

/// s(i, k) = -distance(i, k)^power among rows of bits, eight to a byte. It works on a copy.
SimilarityPtr from_bits(MatrixView<std::uint8_t> bits, Runtime& runtime, SetDistance distance = {});

/// The same among sparse rows, whose members are the columns with a value other than 0.
SimilarityPtr from_sets(SparseView sets, Runtime& runtime, SetDistance distance = {});

}  // namespace affinityprop
