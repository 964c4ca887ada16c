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

/// Weights of a row's entries above a bracket and at its ends, and of all its finite entries.
struct RowTally {
  double above, at_high, at_low, finite;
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
  /// Adds to `sums`, writes the k with low < row[k] < high, and returns their number.
  std::int32_t (*tally)(const T* row, std::int32_t n, const double* weights, double low,
                        double high, RowTally& sums, std::int32_t* found);
};

/// Lower bounds on the separations of up to 64 rows, one to a lane, from `count` columns.
struct Bounds {
  /// `count` by `lanes`.
  float* lower;
  /// 16, 32 or 64.
  std::int32_t lanes;
  const std::int32_t* columns;
  std::int32_t count;
};

/// What a word of a screened point holds: a float, two shorts, or a float for Manhattan distances.
enum class Encoding { floats, shorts, manhattan };

struct ScreenedPoints {
  /// Row-major.
  const std::int32_t* copy;
  /// What a point adds to each of its bounds, and the unit of its shorts.
  const float *bias, *step;
  std::int32_t words;
  Encoding encoding;
};

/// A panel holds this many rows: their first words, their second and so on, then their biases, and
/// then their steps times -2.
constexpr int kPanelRows = 16;

struct SimilarityKernels {
  ByPrecision<RowKernels> rows;

  /// The same values as `distances`, from `point` to `count` columns that lie in groups of
  /// kGroupRows, each group axis by axis. Writes whole groups.
  void (*grouped_distances)(const double* point, const double* groups, std::int32_t dimensions,
                            std::int32_t count, bool manhattan, double* out);

  void (*bound)(const ScreenedPoints& points, const std::int32_t* panels, const Bounds& bounds);
  /// Writes `64 * column position + lane` for the bounds within their lane's reach, or within their
  /// column position's if that is given.
  std::int32_t (*find_within)(const Bounds& bounds, const float* reach, const float* column_reach,
                              std::int32_t* found);
  /// Merges bound + column slack into each lane's `rank` smallest, which are stored rank by lane.
  void (*keep_smallest)(const Bounds& bounds, const float* slack, std::int32_t rank,
                        float* smallest);
  /// Adds the weights of columns with bound + column slack under the lane's `near` into `nearer`,
  /// and writes the others within `far` as find_within does.
  std::int32_t (*tally_bounds)(const Bounds& bounds, const float* slack, const double* weights,
                               const float* near, float far, double* nearer, std::int32_t* found);
};

AFFINITYPROP_DECLARE_KERNELS(SimilarityKernels, similarity_kernels)

}  // namespace affinityprop
