#pragma once

// What differs between compilers. Kernels include this too, so it has internal linkage.

#include <cstddef>
#include <cstdint>

#define AFFINITYPROP_INLINE [[gnu::always_inline]] inline
#define AFFINITYPROP_RESTRICT __restrict
/// Unrolls the next loop, of at most 16 turns, in full.
#define AFFINITYPROP_UNROLL _Pragma("GCC unroll 16")

namespace affinityprop {
namespace {

inline int count_bits(std::uint64_t word) { return __builtin_popcountll(word); }

/// The place of the lowest set bit. There must be one.
inline int lowest_bit(std::uint64_t word) { return __builtin_ctzll(word); }

/// Asks for memory that is about to be read, as the processor cannot foresee short runs.
/// GCC drops calls to functions that only prefetch, so those must all be inlined.
template <class T>
AFFINITYPROP_INLINE void prefetch(const T* first, std::size_t count = 1) {
  for (std::size_t at = 0; at < count * sizeof(T); at += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(first) + at);
  }
}

}  // namespace
}  // namespace affinityprop
