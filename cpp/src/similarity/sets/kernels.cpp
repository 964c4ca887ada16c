#include "similarity/sets/kernels.hpp"

#include "base/vectors.hpp"

namespace affinityprop {
namespace {

constexpr std::uint64_t kEachByte = 0x0101010101010101, kEachShort = 0x0001000100010001;

/// Adds a and b to `sum`, each bit on its own, and returns the carries.
AFFINITYPROP_INLINE Words add_bits(Words& sum, Words a, Words b) {
  const Words either = a ^ b, carries = (a & b) | (either & sum);
  sum ^= either;
  return carries;
}

AFFINITYPROP_INLINE Words bits_in_each_byte(Words bits) {
  bits -= (bits >> 1) & (0x55 * kEachByte);
  bits = (bits & (0x33 * kEachByte)) + ((bits >> 2) & (0x33 * kEachByte));
  return (bits + (bits >> 4)) & (0x0f * kEachByte);
}

AFFINITYPROP_INLINE Words sum_of_bytes(Words bytes) {
  Words sum = (bytes & (0xff * kEachShort)) + ((bytes >> 8) & (0xff * kEachShort));
  sum += sum >> 16;
  return (sum + (sum >> 32)) & std::uint64_t{0xffff};
}

/// Harley and Seal's method: eight words are added up bit by bit, and only the carries are counted.
AFFINITYPROP_INLINE Words shared_bits(const WordLanes* group, int lane, const std::uint64_t* row,
                                      std::size_t words) {
  // A byte holds the counts of this many words without overflow.
  constexpr std::size_t kStretch = 31 * kWordsAtOnce;
  Words ones = {}, twos = {}, fours = {}, total = {};
  for (std::size_t at = 0; at < words;) {
    Words eights = {};
    for (const std::size_t end = smaller(words, at + kStretch); at < end; at += kWordsAtOnce) {
      const auto both = [&](int j) { return load<Words>(group[at + j].lane + lane) & row[at + j]; };
      const auto add_four = [&](int j) {
        const Words first = add_bits(ones, both(j), both(j + 1));
        return add_bits(twos, first, add_bits(ones, both(j + 2), both(j + 3)));
      };
      const Words first = add_four(0);
      eights += bits_in_each_byte(add_bits(fours, first, add_four(4)));
    }
    total += sum_of_bytes(eights) << 3;
  }
  return total + sum_of_bytes(bits_in_each_byte(ones) + (bits_in_each_byte(twos) << 1) +
                              (bits_in_each_byte(fours) << 2));
}

void count_shared(const WordLanes* group, const std::uint64_t* const* rows, std::size_t count,
                  std::size_t words, Lanes* shared) {
  // Set into the low bits of 2^52, a whole number becomes a double.
  constexpr std::uint64_t kTwoTo52 = 0x4330000000000000;
  for (std::size_t j = 0; j < count; ++j) {
    for (int lane = 0; lane < kGroupRows; lane += kDoubles) {
      const Words total = shared_bits(group, lane, rows[j], words);
      store(shared[j].lane + lane, reinterpret<Doubles>(total | kTwoTo52) - 0x1p52);
    }
  }
}

void to_negative_distances(double* shared, const double* sizes, std::size_t count, double size,
                           double divisor) {
  const auto negative_distance = [&](auto common, auto other, auto one) {
    const auto united = other + size - common;
    return (common - united) / (divisor > 0 ? one * divisor : larger(united, one));
  };
  std::size_t k = 0;
  for (; k + kDoubles <= count; k += kDoubles) {
    store(shared + k, negative_distance(widen(shared + k), widen(sizes + k), all(1.0)));
  }
  for (; k < count; ++k) shared[k] = negative_distance(shared[k], sizes[k], 1.0);
}

}  // namespace

const SetKernels AFFINITYPROP_THIS_SET(set_kernels) = {count_shared, to_negative_distances};

}  // namespace affinityprop
