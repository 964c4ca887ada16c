// Edit distances. One side of a block is packed into patterns, about a hundred names at a time,
// and each string of the other side runs over all of them at once.

#include "affinityprop/strings.hpp"

#include "base/platform.hpp"
#include "similarity/items.hpp"
#include "similarity/strings/kernels.hpp"

namespace affinityprop {
namespace {

using Text = Span<std::uint32_t>;

int levels_for(Text text) { return std::max(1, static_cast<int>((text.size() + 63) / 64)); }

/// Fills `Patterns`, and owns what they point to.
class Packer {
 public:
  explicit Packer(std::size_t alphabet) : slots_(alphabet) {}

  /// Empties it, for patterns of at most this many levels.
  void restart(int levels) {
    for (std::uint32_t symbol : symbols_) slots_[symbol] = 0;
    symbols_.clear();
    parts_.clear();
    // Slot 0 is for the symbols that no pattern has.
    matches_.assign(levels, {});
    state_.resize(2 * levels);
    patterns_ = {};
    patterns_.levels = levels;
    next_bit_ = 64;
  }

  /// False if there is no room for it.
  bool add(Text text, std::size_t place) {
    const std::size_t levels = patterns_.levels;
    if (next_bit_ >= 64 || next_bit_ + text.size() > 64 || levels > 1) {
      if (patterns_.words == kPatternWords) return false;
      ++patterns_.words;
      next_bit_ = 0;
    }
    const int word = patterns_.words - 1;
    for (int level = 0; level < levels_for(text); ++level) {
      std::uint64_t bit = std::uint64_t{1} << next_bit_;
      for (std::uint32_t symbol : text.slice(std::size_t{64} * level, 64)) {
        if (slots_[symbol] == 0) add_slot(symbol);
        matches_[slots_[symbol] * levels + level].word[word] |= bit;
        bit <<= 1;
      }
      const std::size_t count = text.size() - std::size_t{64} * level;
      const std::uint64_t bits = count < 64 ? (std::uint64_t{1} << count) - 1 : ~std::uint64_t{0};
      parts_.push_back({bits << next_bit_, place, level, word});
      patterns_.used.word[word] |= bits << next_bit_;
      patterns_.later.word[word] |= (bits - (bits > 0)) << next_bit_;
    }
    next_bit_ += text.size() + 1;
    return true;
  }

  void compare(Text text, double* out) {
    patterns_.slots = slots_.data();
    patterns_.matches = matches_.data();
    patterns_.parts = parts_.data();
    patterns_.part_count = parts_.size();
    string_kernels().negative_distances(patterns_, text.data(), text.size(), state_.data(), out);
  }

 private:
  void add_slot(std::uint32_t symbol) {
    symbols_.push_back(symbol);
    slots_[symbol] = static_cast<std::int32_t>(symbols_.size());
    matches_.resize(matches_.size() + patterns_.levels);
  }

  Patterns patterns_ = {};
  std::size_t next_bit_ = 64;
  std::vector<std::int32_t> slots_;
  std::vector<std::uint32_t> symbols_;
  std::vector<PatternBits> matches_, state_;
  std::vector<PatternPart> parts_;
};

struct Strings {
  /// Symbols are numbered from 0 up to `alphabet`.
  Sequences<std::uint32_t> sequences;
  std::size_t alphabet = 0;

  static bool is_at_most_one() { return false; }

  void negative_distances(Indices rows, Indices columns, double* out) const {
    // Packing the columns lets each text write along a row. But a few rows do not repay it, and a
    // few columns would leave the lanes empty.
    constexpr std::size_t kFewRows = 48, kFewColumns = 12;
    const bool pack_rows =
        rows.size() < columns.size() ? rows.size() < kFewRows : columns.size() < kFewColumns;
    const Indices packed = pack_rows ? rows : columns, texts = pack_rows ? columns : rows;
    const std::size_t pattern_stride = pack_rows ? columns.size() : 1;
    const std::size_t text_stride = pack_rows ? 1 : columns.size();

    struct Pattern {
      Text text;
      std::size_t place;
    };
    std::vector<Pattern> patterns(packed.size());
    for (std::size_t j = 0; j < packed.size(); ++j) {
      patterns[j] = {sequences[packed[j]], j * pattern_stride};
    }
    // Long patterns go first, with others of about their length.
    const auto shorts = std::partition(patterns.begin(), patterns.end(), [](const Pattern& each) {
      return levels_for(each.text) > 1;
    });
    std::sort(patterns.begin(), shorts,
              [](const Pattern& a, const Pattern& b) { return a.text.size() > b.text.size(); });

    Packer packer(alphabet);
    for (auto next = patterns.begin(); next != patterns.end();) {
      const int most = levels_for(next->text);
      packer.restart(most);
      const auto first = next;
      for (; next != patterns.end() && 2 * levels_for(next->text) > most; ++next) {
        // Columns come in any order, so each string would be a cache miss.
        if (patterns.end() - next > 8) prefetch(next[8].text.data(), next[8].text.size());
        if (!packer.add(next->text, next->place)) break;
      }
      const std::size_t width = next - first,
                        first_place = std::min(first->place, packed.size() - width);
      for (std::size_t j = 0; j < texts.size(); ++j) {
        if (pack_rows && j + 8 < texts.size()) prefetch(sequences[texts[j + 8]].data(), 16);
        if (!pack_rows && j + 1 < texts.size())
          prefetch(out + (j + 1) * text_stride + first_place, width);
        packer.compare(sequences[texts[j]], out + j * text_stride);
      }
    }
  }
};

}  // namespace

SimilarityPtr from_strings(Span<std::int64_t> offsets, Span<std::uint32_t> code_points,
                           Runtime& runtime, double power) {
  require(!offsets.empty() && offsets[0] == 0 && std::is_sorted(offsets.begin(), offsets.end()) &&
              static_cast<std::size_t>(offsets[offsets.size() - 1]) == code_points.size(),
          "the offsets of the strings do not fit their code points");
  runtime.require_room(4.0 * code_points.size() + 16.0 * offsets.size(), "its copy of the strings",
                       kSourceAdvice);
  Strings strings;
  strings.sequences = {{offsets.begin(), offsets.end()}, {code_points.begin(), code_points.end()}};
  std::vector<std::int32_t> numbers;
  for (std::uint32_t& symbol : strings.sequences.values) {
    require(symbol <= 0x10ffff, "a code point is out of range");
    if (symbol >= numbers.size()) numbers.resize(symbol + 1, -1);
    if (numbers[symbol] < 0) numbers[symbol] = static_cast<std::int32_t>(strings.alphabet++);
    symbol = numbers[symbol];
  }
  for (std::size_t i = 1; power > 1 && i < offsets.size(); ++i) {
    require(std::pow(offsets[i] - offsets[i - 1], power) < kLargestMagnitude,
            "power is so large that the similarities overflow");
  }
  return from_items(std::move(strings), power);
}

}  // namespace affinityprop
