#pragma once

#include <algorithm>

#include "affinityprop/neighbors.hpp"

namespace affinityprop {

/// Asks for memory that is about to be read, as the processor cannot foresee short runs.
/// GCC drops calls to functions that only prefetch, so those must all be inlined.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T* first, std::size_t count) {
  for (std::size_t at = 0; at < count * sizeof(T); at += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(first) + at);
  }
}

[[gnu::always_inline]] inline void prefetch_list(const Neighbors::List& list, std::size_t length) {
  length = std::min(length, list.columns.size());
  prefetch(list.similarities.data(), length);
  prefetch(list.columns.data(), length);
}

}  // namespace affinityprop
