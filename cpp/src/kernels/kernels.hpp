#pragma once

// Every instruction set's build includes this file, so it holds plain data only: an inline function
// here could reach baseline code in its AVX-512 form.

#include <cstdint>

#include "kernels/tile_data.hpp"

namespace affinityprop {

/// The two largest offers a + s of a row, and the place of the first.
struct TopTwo {
  double first, second;
  std::int32_t place;
};

/// One row of the dense engine. Its arrays, apart from the similarities, are padded to whole
/// groups.
struct DenseRow {
  double* responsibility;
  double* availability;
  double weight;
  std::int32_t diagonal, n;
};

/// The column pass's vectors over all points.
struct Diagonal {
  const double *preference, *rival, *support;
  /// 1 for the points that count as eventful whatever happens, and else 0.
  const float* is_observed;
  double *responsibility, *availability, *column_total, *own_offer, *evidence;
};

struct DiagonalTerms {
  double damping, sole_option_lead, horizon;
};

/// An eventful point has changed its decision, threatens to, or is being observed.
struct DiagonalCounts {
  std::int32_t exemplars, changed, threatening, eventful;
};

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
struct TypedKernels {
  /// Applies the column totals to the row's availabilities and finds its best off-diagonal offers.
  TopTwo (*update_availabilities)(const DenseRow& row, const T* similarity,
                                  const double* column_total, double damping);
  /// Updates the row's responsibilities and adds the positive ones into `support`.
  void (*update_responsibilities)(const DenseRow& row, const T* similarity, const TopTwo& top,
                                  double damping, double* support);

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

struct Kernels {
  const char* name;
  TypedKernels<float> floats;
  TypedKernels<double> doubles;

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

  /// Updates r(k,k) and a(k,k) for the points [first, last), and writes the eventful ones.
  DiagonalCounts (*update_diagonal)(const Diagonal& diagonal, std::int32_t first, std::int32_t last,
                                    DiagonalTerms terms, std::int32_t* eventful);
  /// Moves the `pages` of `sums` that are not all zero to `values`, and leaves zeros behind. Keeps
  /// just those pages, and returns their number.
  std::int32_t (*take_pages)(double* sums, std::int32_t* pages, std::int32_t count, double* values);
  void (*add_pages)(double* sums, const std::int32_t* pages, std::int32_t count,
                    const double* values);

  GroupKernels groups;
  /// By the number of dimensions, from the least up.
  TileKernels tiles[kMostTileDimensions - kLeastTileDimensions + 1];
};

/// Arrays of found positions need this much room past their last entry.
constexpr int kFoundPadding = 16;

/// Those of the instruction set in use.
const Kernels& kernels();

template <class T>
const TypedKernels<T>& typed_kernels();

}  // namespace affinityprop
