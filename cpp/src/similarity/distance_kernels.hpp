#pragma once

// Exact distances between points.

#include "base/vectors.hpp"
#include "similarity/kernels.hpp"

namespace affinityprop {
namespace {

template <bool manhattan, class V>
inline V distance_term(V difference) {
  return manhattan ? larger(difference, -difference) : difference * difference;
}

/// Below kSumLanes dimensions this is a plain sum from left to right, as the k-d tree's is.
template <bool manhattan, class T>
inline double distance(const T* a, const T* b, std::int32_t dimensions) {
  double sum = 0;
  std::int32_t j = 0;
  if (dimensions >= kSumLanes) {
    Doubles parts[kSumParts] = {};
    for (; j + kSumLanes <= dimensions; j += kSumLanes) {
      for (int part = 0; part < kSumParts; ++part) {
        const std::int32_t at = j + part * kDoubles;
        parts[part] += distance_term<manhattan>(widen(a + at) - widen(b + at));
      }
    }
    sum = sum_lanes(parts);
  }
  for (; j < dimensions; ++j) sum += distance_term<manhattan>(double{a[j]} - double{b[j]});
  return sum;
}

template <class T>
void distances(const T* point, const T* points, std::int64_t stride, std::int32_t dimensions,
               const std::int32_t* places, const std::int32_t* columns, std::int32_t count,
               bool manhattan, double* out) {
  for (std::int32_t j = 0; j < count; ++j) {
    const T* other = points + stride * places[columns[j]];
    const T* const next = points + stride * places[columns[smaller(j + 2, count - 1)]];
    for (std::int32_t d = 0; d < smaller(dimensions, 512); d += 64 / sizeof(T)) prefetch(next + d);
    out[j] = manhattan ? distance<true>(point, other, dimensions)
                       : distance<false>(point, other, dimensions);
  }
}

}  // namespace
}  // namespace affinityprop
