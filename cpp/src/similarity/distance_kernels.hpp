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

/// One column to a lane, so that the partial sums of `distance` are whole vectors.
template <bool manhattan>
inline Doubles lane_distances(const double* point, const double* columns, std::int32_t dimensions) {
  const auto term = [&](std::int64_t d) {
    return distance_term<manhattan>(point[d] - load<Doubles>(columns + d * kGroupRows));
  };
  Doubles sum = {};
  std::int32_t d = 0;
  if (dimensions >= kSumLanes) {
    Doubles parts[kSumLanes];
    AFFINITYPROP_UNROLL
    for (int part = 0; part < kSumLanes; ++part) parts[part] = term(part);
    for (d = kSumLanes; d + kSumLanes <= dimensions; d += kSumLanes) {
      AFFINITYPROP_UNROLL
      for (int part = 0; part < kSumLanes; ++part) parts[part] += term(d + part);
    }
    sum = ((parts[0] + parts[4]) + (parts[2] + parts[6])) +
          ((parts[1] + parts[5]) + (parts[3] + parts[7]));
  }
  for (; d < dimensions; ++d) sum += term(d);
  return sum;
}

void grouped_distances(const double* point, const double* groups, std::int32_t dimensions,
                       std::int32_t count, bool manhattan, double* out) {
  for (std::int64_t first = 0; first < count; first += kGroupRows) {
    for (int lane = 0; lane < kGroupRows; lane += kDoubles) {
      const double* const columns = groups + first * dimensions + lane;
      store(out + first + lane, manhattan ? lane_distances<true>(point, columns, dimensions)
                                          : lane_distances<false>(point, columns, dimensions));
    }
  }
}

}  // namespace
}  // namespace affinityprop
