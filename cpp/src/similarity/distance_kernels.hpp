#pragma once

// Exact distances between points, and the single-precision bounds that spare most of them.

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

/// Keeps `vectors` by 6 sums in registers, for the lanes from `first_lane` on.
template <bool manhattan, int vectors>
void screen_lanes(const ScreenedPoints& points, const float* rows, const Tile& tile,
                  int first_lane) {
  constexpr int width = 6;
  const std::int64_t dimensions = points.dimensions, lanes = tile.lanes;
  rows += first_lane;
  for (std::int32_t first = 0; first < tile.count; first += width) {
    const float* column[width];
    Floats sums[width][vectors];
    AFFINITYPROP_UNROLL
    for (int c = 0; c < width; ++c) {
      const std::int32_t k = tile.columns[smaller(first + c, tile.count - 1)];
      column[c] = points.coordinates + k * dimensions;
      AFFINITYPROP_UNROLL
      for (int v = 0; v < vectors; ++v) {
        sums[c][v] = load<Floats>(rows + dimensions * lanes + v * kFloats) + points.bias[k];
      }
    }
    // In a full scan the next columns follow these in memory.
    const float* const ahead = column[width - 1] + dimensions;
    for (std::int64_t j = 0; j < dimensions; ++j) {
      prefetch(ahead + j * width);
      Floats row[vectors];
      AFFINITYPROP_UNROLL
      for (int v = 0; v < vectors; ++v) row[v] = load<Floats>(rows + j * lanes + v * kFloats);
      AFFINITYPROP_UNROLL
      for (int c = 0; c < width; ++c) {
        const Floats coordinate = all(column[c][j]);
        AFFINITYPROP_UNROLL
        for (int v = 0; v < vectors; ++v) {
          sums[c][v] = manhattan ? sums[c][v] + (Floats)((Ints)(row[v] - coordinate) & 0x7fffffff)
                                 : multiply_add(row[v], coordinate, sums[c][v]);
        }
      }
    }
    float* const bounds = tile.bounds + first_lane;
    const std::int32_t last = tile.count - 1;
    AFFINITYPROP_UNROLL
    for (int c = 0; c < width; ++c) {
      AFFINITYPROP_UNROLL
      for (int v = 0; v < vectors; ++v) {
        store(bounds + smaller(first + c, last) * lanes + v * kFloats, sums[c][v]);
      }
    }
  }
}

template <bool manhattan>
void screen_all_lanes(const ScreenedPoints& points, const float* rows, const Tile& tile) {
  if (kBytes == 64 && tile.lanes == 64) return screen_lanes<manhattan, 4>(points, rows, tile, 0);
  if (tile.lanes == kFloats) return screen_lanes<manhattan, 1>(points, rows, tile, 0);
  for (int lane = 0; lane < tile.lanes; lane += 2 * kFloats) {
    screen_lanes<manhattan, 2>(points, rows, tile, lane);
  }
}

void screen(const ScreenedPoints& points, const float* rows, const Tile& tile) {
  points.manhattan ? screen_all_lanes<true>(points, rows, tile)
                   : screen_all_lanes<false>(points, rows, tile);
}

std::int32_t find_within(const Tile& given, const float* reach, std::int32_t* const found) {
  const Tile tile = given;
  std::int32_t* end = found;
  for (int lane = 0; lane < tile.lanes; lane += kFloats) {
    const Floats limit = load<Floats>(reach + lane);
    for (std::int32_t c = 0; c < tile.count; ++c) {
      const Floats bounds = load<Floats>(tile.bounds + c * tile.lanes + lane);
      append_lanes(at_most(bounds, limit), 64 * c + lane, end);
    }
  }
  return static_cast<std::int32_t>(end - found);
}

void keep_smallest(const Tile& tile, const float* slack, std::int32_t rank, float* smallest) {
  for (int lane = 0; lane < tile.lanes; lane += kFloats) {
    for (std::int32_t c = 0; c < tile.count; ++c) {
      Floats value = load<Floats>(tile.bounds + c * tile.lanes + lane) + slack[tile.columns[c]];
      if (!at_most(value, load<Floats>(smallest + (rank - 1) * tile.lanes + lane))) continue;
      for (std::int32_t r = 0; r < rank; ++r) {
        float* const slot = smallest + r * tile.lanes + lane;
        const Floats held = load<Floats>(slot);
        store(slot, smaller(held, value));
        value = larger(held, value);
      }
    }
  }
}

std::int32_t tally_tile(const Tile& given, const float* slack, const double* weights,
                        const float* near, float far, double* nearer, std::int32_t* const found) {
  const Tile tile = given;
  std::int32_t* end = found;
  for (int lane = 0; lane < tile.lanes; lane += kFloats) {
    const Floats limit = load<Floats>(near + lane);
    Floats plain_count = {};
    Doubles weighted[2] = {widen(nearer + lane), widen(nearer + lane + kDoubles)};
    for (std::int32_t c = 0; c < tile.count; ++c) {
      const std::int32_t k = tile.columns[c];
      const Floats lower = load<Floats>(tile.bounds + c * tile.lanes + lane);
      const Floats upper = lower + slack[k];
      append_lanes(at_most(limit, upper) & at_most(lower, all(far)), 64 * c + lane, end);
      const Floats is_nearer = upper < limit ? all(1.0f) : Floats{};
      if (weights[k] == 1) {
        plain_count += is_nearer;
        continue;
      }
      float flags[kFloats];
      store(flags, is_nearer);
      weighted[0] += weights[k] * widen(flags);
      weighted[1] += weights[k] * widen(flags + kDoubles);
    }
    float counts[kFloats];
    store(counts, plain_count);
    store(nearer + lane, weighted[0] + widen(counts));
    store(nearer + lane + kDoubles, weighted[1] + widen(counts + kDoubles));
  }
  return static_cast<std::int32_t>(end - found);
}

}  // namespace
}  // namespace affinityprop
