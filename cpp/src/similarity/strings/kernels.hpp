#pragma once

#include <cstddef>
#include <cstdint>

#include "base/dispatch.hpp"

namespace affinityprop {

/// Patterns lie side by side in this many words, with a bit for each of their symbols.
constexpr int kPatternWords = 32;

struct alignas(64) PatternBits {
  std::uint64_t word[kPatternWords];
};

/// A pattern, or up to 64 symbols of a long one.
struct PatternPart {
  std::uint64_t bits;
  /// Where the pattern's distances go.
  std::size_t place;
  std::int32_t level, word;
};

/// Strings that are compared with a text all at once. Short ones share a word, with a spare bit
/// after each for its carries. Long ones each take one word of every level.
struct Patterns {
  int words, levels;
  /// Every bit that is not spare, and those of them that do not start a pattern.
  PatternBits used, later;
  /// For a symbol, the bits that hold it are `matches[slots[symbol] * levels + level]`.
  const std::int32_t* slots;
  const PatternBits* matches;
  /// A pattern's parts come in the order of their levels.
  const PatternPart* parts;
  std::size_t part_count;
};

struct StringKernels {
  /// Writes minus each pattern's edit distance from the text. `state` has two entries a level.
  void (*negative_distances)(const Patterns& patterns, const std::uint32_t* text,
                             std::size_t length, PatternBits* state, double* out);
};

AFFINITYPROP_DECLARE_KERNELS(StringKernels, string_kernels)

}  // namespace affinityprop
