#pragma once

#include <cstdint>

#include "messages/tiles/tile_data.hpp"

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

/// Kernels over input of one precision. They all compute in double.
template <class T>
struct DenseKernels {
  /// Applies the column totals to the row's availabilities and finds its best off-diagonal offers.
  TopTwo (*update_availabilities)(const DenseRow& row, const T* similarity,
                                  const double* column_total, double damping);
  /// Updates the row's responsibilities and adds the positive ones into `support`.
  void (*update_responsibilities)(const DenseRow& row, const T* similarity, const TopTwo& top,
                                  double damping, double* support);
};

struct MessageKernels {
  ByPrecision<DenseKernels> dense;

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

AFFINITYPROP_DECLARE_KERNELS(MessageKernels, message_kernels)

}  // namespace affinityprop
