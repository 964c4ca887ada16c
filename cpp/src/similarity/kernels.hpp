#pragma once

#include "base/dispatch.hpp"

namespace affinityprop {

struct RowSurvey {
  /// Off the diagonal.
  double largest;
  /// The same for rows that are equal once the diagonal is replaced by `largest`.
  std::uint64_t fingerprint;
  bool has_nan_or_positive_infinity;
};

/// Weights of a row's entries above a bracket, and of all its finite entries.
struct RowTally {
  double above, finite;
};

/// Kernels over input of one precision. They all compute in double.
template <class T>
struct RowKernels {
  /// Squared Euclidean or Manhattan distances from `point` to the rows `places[columns[j]]`.
  void (*distances)(const T* point, const T* points, std::int64_t stride, std::int32_t dimensions,
                    const std::int32_t* places, const std::int32_t* columns, std::int32_t count,
                    bool manhattan, double* out);

  RowSurvey (*survey)(const T* row, std::int32_t n, std::int32_t diagonal,
                      const std::uint64_t* keys);
  /// Writes the k with `weight * row[k] + offsets[k] > floor`, and returns their number.
  std::int32_t (*find_above)(const T* row, std::int32_t n, double weight, const double* offsets,
                             double floor, std::int32_t* found);
  /// Adds to `sums`, writes the k with a finite row[k] in [low, high], and returns their number.
  std::int32_t (*tally)(const T* row, std::int32_t n, const double* weights, double low,
                        double high, RowTally& sums, std::int32_t* found);
};

/// Single-precision lower bounds on the distances from up to 64 rows, one to a lane, to `count`
/// columns. Adding a row's and a column's slack gives an upper bound.
struct Tile {
  /// `count` by `lanes`.
  float* bounds;
  /// 16, 32 or 64.
  std::int32_t lanes;
  const std::int32_t* columns;
  std::int32_t count;
};

struct ScreenedPoints {
  /// Row-major.
  const float* coordinates;
  /// What a point adds to each of its bounds, and its slack.
  const float *bias, *slack;
  std::int32_t dimensions;
  bool manhattan;
};

struct SimilarityKernels {
  ByPrecision<RowKernels> rows;

  /// `rows` holds `dimensions` groups of lanes, then a group of biases.
  void (*screen)(const ScreenedPoints& points, const float* rows, const Tile& tile);
  /// Writes `64 * column position + lane` for the bounds within their lane's reach.
  std::int32_t (*find_within)(const Tile& tile, const float* reach, std::int32_t* found);
  /// Merges bound + column slack into each lane's `rank` smallest, which are stored rank by lane.
  void (*keep_smallest)(const Tile& tile, const float* slack, std::int32_t rank, float* smallest);
  /// Adds the weights of columns with bound + column slack under the lane's `near` into `nearer`,
  /// and writes the others within `far` as find_within does.
  std::int32_t (*tally_tile)(const Tile& tile, const float* slack, const double* weights,
                             const float* near, float far, double* nearer, std::int32_t* found);
};

AFFINITYPROP_DECLARE_KERNELS(SimilarityKernels, similarity_kernels)

}  // namespace affinityprop
