// Myers's bit-parallel edit distance (1999). A column of the table of distances is kept as the
// places where it rises by one, and where it falls by one.

#include "similarity/strings/kernels.hpp"

#include "base/vectors.hpp"

namespace affinityprop {
namespace {

/// Enough vectors at once to hide the latency of a step.
constexpr int kChains = 4;

struct Steps {
  Words rises, falls;
};

/// Moves `down` to the next column. `across` is how the row above the patterns' first bits changes
/// between the two columns, and becomes how the row of the words' last bits does.
AFFINITYPROP_INLINE void advance(Steps& down, Steps& across, Words matches) {
  const Words vertical = matches | down.falls;
  matches |= across.falls;
  const Words horizontal = (((matches & down.rises) + down.rises) ^ down.rises) | matches;
  const Words rises = down.falls | ~(horizontal | down.rises), falls = down.rises & horizontal;
  const Steps above = {(rises << 1) | across.rises, (falls << 1) | across.falls};
  down = {above.falls | ~(vertical | above.rises), above.rises & vertical};
  across = {rises >> 63, falls >> 63};
}

void run_short(const Patterns& patterns, const std::uint32_t* text, std::size_t length,
               PatternBits* state) {
  for (int first = 0; first < patterns.words; first += kChains * kDoubles) {
    const auto part = [&](const PatternBits& bits, int chain) {
      return load<Words>(bits.word + first + chain * kDoubles);
    };
    Steps down[kChains];
    for (int chain = 0; chain < kChains; ++chain)
      down[chain] = {part(patterns.used, chain), Words{}};
    for (std::size_t at = 0; at < length; ++at) {
      const PatternBits& matches = patterns.matches[patterns.slots[text[at]]];
      AFFINITYPROP_UNROLL
      for (int chain = 0; chain < kChains; ++chain) {
        Steps across = {part(patterns.firsts, chain), Words{}};
        advance(down[chain], across, part(matches, chain));
        down[chain].rises &= part(patterns.used, chain);
      }
    }
    for (int chain = 0; chain < kChains; ++chain) {
      store(state[0].word + first + chain * kDoubles, down[chain].rises);
      store(state[1].word + first + chain * kDoubles, down[chain].falls);
    }
  }
}

void run_long(const Patterns& patterns, const std::uint32_t* text, std::size_t length,
              PatternBits* state) {
  for (int level = 0; level < patterns.levels; ++level) {
    std::memset(&state[2 * level], 0xff, sizeof *state);
    std::memset(&state[2 * level + 1], 0, sizeof *state);
  }
  for (std::size_t at = 0; at < length; ++at) {
    const PatternBits* const matches =
        patterns.matches + static_cast<std::size_t>(patterns.slots[text[at]]) * patterns.levels;
    for (int first = 0; first < patterns.words; first += kDoubles) {
      Steps across = {load<Words>(patterns.firsts.word + first), Words{}};
      for (int level = 0; level < patterns.levels; ++level) {
        std::uint64_t* const rises = state[2 * level].word + first;
        std::uint64_t* const falls = state[2 * level + 1].word + first;
        Steps down = {load<Words>(rises), load<Words>(falls)};
        advance(down, across, load<Words>(matches[level].word + first));
        store(rises, down.rises);
        store(falls, down.falls);
      }
    }
  }
}

void negative_distances(const Patterns& patterns, const std::uint32_t* text, std::size_t length,
                        PatternBits* state, double* out) {
  // The last column starts at the text's length, and ends at the distance.
  const auto fall = [state](const PatternPart& part, int level) {
    return count_bits(state[2 * level + 1].word[part.word] & part.bits) -
           count_bits(state[2 * level].word[part.word] & part.bits);
  };
  const auto top = -static_cast<std::int64_t>(length);
  const PatternPart *part = patterns.parts, *const end = part + patterns.part_count;
  if (patterns.levels == 1) {
    run_short(patterns, text, length, state);
    for (; part != end; ++part) out[part->place] = static_cast<double>(top + fall(*part, 0));
    return;
  }
  run_long(patterns, text, length, state);
  for (; part != end; ++part) {
    if (part->level == 0) out[part->place] = static_cast<double>(top);
    out[part->place] += fall(*part, part->level);
  }
}

}  // namespace

const StringKernels AFFINITYPROP_THIS_SET(string_kernels) = {negative_distances};

}  // namespace affinityprop
