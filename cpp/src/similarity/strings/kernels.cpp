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

/// The same steps in fewer operations, as no pattern goes on in another word. `level` is where a
/// row of the table does not rise from one column to the next.
template <int chains>
void run_words(const Patterns& patterns, int first, const std::uint32_t* text, std::size_t length,
               PatternBits* state) {
  const auto part = [&](const PatternBits& bits, int chain) {
    return load<Words>(bits.word + first + chain * kDoubles);
  };
  Words rises[chains], falls[chains] = {};
  for (int chain = 0; chain < chains; ++chain) rises[chain] = part(patterns.used, chain);
  for (std::size_t at = 0; at < length; ++at) {
    const PatternBits& matches = patterns.matches[patterns.slots[text[at]]];
    AFFINITYPROP_UNROLL
    for (int chain = 0; chain < chains; ++chain) {
      const Words rise = rises[chain], free = part(matches, chain) | falls[chain];
      const Words same = (((free & rise) + rise) ^ rise) | free;
      const Words level = ~falls[chain] & (same | rise);
      const Words level_above = (level + level) & part(patterns.later, chain);
      falls[chain] = ~level_above & same;
      rises[chain] = (((rise & same) << 1) | (~same & level_above)) & part(patterns.used, chain);
    }
  }
  for (int chain = 0; chain < chains; ++chain) {
    store(state[0].word + first + chain * kDoubles, rises[chain]);
    store(state[1].word + first + chain * kDoubles, falls[chain]);
  }
}

void run_short(const Patterns& patterns, const std::uint32_t* text, std::size_t length,
               PatternBits* state) {
  int first = 0;
  for (; patterns.words - first > 2 * kDoubles; first += kChains * kDoubles) {
    run_words<kChains>(patterns, first, text, length, state);
  }
  if (patterns.words - first > kDoubles) return run_words<2>(patterns, first, text, length, state);
  if (patterns.words > first) run_words<1>(patterns, first, text, length, state);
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
      Steps across = {Words{} + std::uint64_t{1}, Words{}};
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
