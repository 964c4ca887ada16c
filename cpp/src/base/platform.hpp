#pragma once

// What differs between compilers. Kernels include this too, so it has internal linkage.
// AFFINITYPROP_STANDARD_CPP leaves out every extension.

#include <cstddef>
#include <cstdint>

#ifdef AFFINITYPROP_STANDARD_CPP
#include <bitset>
#define AFFINITYPROP_INLINE inline
#define AFFINITYPROP_RESTRICT
#define AFFINITYPROP_UNROLL
#else
#define AFFINITYPROP_INLINE [[gnu::always_inline]] inline
#define AFFINITYPROP_RESTRICT __restrict
/// Unrolls the next loop, of at most 16 turns, in full.
#define AFFINITYPROP_UNROLL _Pragma("GCC unroll 16")
#endif

namespace affinityprop {
namespace {

inline int count_bits(std::uint64_t word) {
#ifdef AFFINITYPROP_STANDARD_CPP
  return static_cast<int>(std::bitset<64>(word).count());
#else
  return __builtin_popcountll(word);
#endif
}

/// The place of the lowest set bit. There must be one.
inline int lowest_bit(std::uint64_t word) {
#ifdef AFFINITYPROP_STANDARD_CPP
  return count_bits(~word & (word - 1));
#else
  return __builtin_ctzll(word);
#endif
}

/// Asks for memory that is about to be read, as the processor cannot foresee short runs.
/// GCC drops calls to functions that only prefetch, so those must all be inlined.
template <class T>
AFFINITYPROP_INLINE void prefetch([[maybe_unused]] const T* first,
                                  [[maybe_unused]] std::size_t count = 1) {
#ifndef AFFINITYPROP_STANDARD_CPP
  for (std::size_t at = 0; at < count * sizeof(T); at += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(first) + at);
  }
#endif
}

}  // namespace
}  // namespace affinityprop
