#pragma once

#include <cstddef>
#include <cstdint>

#include "base/dispatch.hpp"

namespace affinityprop {

/// Rows of bits have a multiple of this many words.
constexpr int kWordsAtOnce = 8;

struct alignas(64) WordLanes {
  std::uint64_t lane[kGroupRows];
};

struct SetKernels {
  /// Counts the bits that each of `count` rows shares with each of kGroupRows others. `group` has
  /// the first word of each of those, then the second of each, and so on.
  void (*count_shared)(const WordLanes* group, const std::uint64_t* const* rows, std::size_t count,
                       std::size_t words, Lanes* shared);

  /// Turns the numbers of members that a set of `size` shares with others into minus its distances.
  void (*to_negative_distances)(double* shared, const double* sizes, std::size_t count, double size,
                                double divisor);
};

AFFINITYPROP_DECLARE_KERNELS(SetKernels, set_kernels)

}  // namespace affinityprop
