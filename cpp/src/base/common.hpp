#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "affinityprop/types.hpp"

namespace affinityprop {

/// Sums of messages stay finite while preferences and usable similarities are within this.
inline constexpr double kLargestMagnitude = 1e250;

inline constexpr const char* kListAdvice =
    "Lists grow with the size of the clusters: raise max_memory, use a higher preference, or pass "
    "candidates to sample the exemplars.";

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

inline void require_points(Indices points, Index n, const char* message) {
  for (Index point : points) require(point >= 0 && point < n, message);
}

inline Index checked_size(std::int64_t n) {
  require(n > 0, "data is empty: there are no points to cluster");
  require(n < std::numeric_limits<Index>::max() - 64, "data has more than 2^31 points");
  return static_cast<Index>(n);
}

/// first, first + 1, ..., last - 1.
inline std::vector<Index> index_range(std::size_t first, std::size_t last) {
  std::vector<Index> indices(last - first);
  std::iota(indices.begin(), indices.end(), static_cast<Index>(first));
  return indices;
}

template <class T>
std::vector<T> take(const std::vector<T>& values, Indices positions) {
  require_points(positions, static_cast<Index>(values.size()), "a point's index is out of range");
  std::vector<T> taken(positions.size());
  for (std::size_t j = 0; j < positions.size(); ++j) taken[j] = values[positions[j]];
  return taken;
}

/// Grows without the spare capacity that resize() alone would add.
template <class T>
void resize_exactly(std::vector<T>& values, std::size_t size, const T& filler = T()) {
  values.reserve(size);
  values.resize(size, filler);
}

/// For each of n points, its position in `points`, or -1.
inline std::vector<Index> positions_of(Indices points, Index n) {
  require_points(points, n, "a point's index is out of range");
  std::vector<Index> positions(n, -1);
  for (std::size_t j = 0; j < points.size(); ++j) {
    require(positions[points[j]] < 0, "a point's index is repeated");
    positions[points[j]] = static_cast<Index>(j);
  }
  return positions;
}

/// A stateless generator: the same key gives the same well-mixed bits on every platform.
inline std::uint64_t scramble(std::uint64_t key) {
  key += 0x9e3779b97f4a7c15;
  key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9;
  key = (key ^ (key >> 27)) * 0x94d049bb133111eb;
  return key ^ (key >> 31);
}

/// Uniform in [0, 1).
inline double uniform(std::uint64_t seed, std::uint64_t key) {
  return static_cast<double>(scramble(scramble(seed) + key) >> 11) * 0x1p-53;
}

/// Equal values give equal bits, -0 and 0 included.
inline std::uint64_t bits_of(double value) {
  value += 0.0;
  std::uint64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

}  // namespace affinityprop
