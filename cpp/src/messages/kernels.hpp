#pragma once

// The inner loops of the column pass.

#include "base/dispatch.hpp"

namespace affinityprop {

/// Work on the columns is shared out in pieces of at least this many.
constexpr std::int32_t kColumnsPerTask = 2048;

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

/// c(k), and what the pruned engines derive from it: B(k) and the surplus.
struct ColumnVectors {
  const double* total;
  double *availability, *surplus;
};

/// The highest of the new values, and how many columns were written.
struct AdvancedColumns {
  double highest;
  std::int32_t found;
};

struct ColumnKernels {
  /// Updates r(k,k) and a(k,k) for the points [first, last). Writes the evidence that they had
  /// `before`, and the eventful ones.
  DiagonalCounts (*update_diagonal)(const Diagonal& diagonal, std::int32_t first, std::int32_t last,
                                    const DiagonalTerms& terms, double* before,
                                    std::int32_t* eventful);
  /// Updates the terms of the columns [first, last) from their totals. Writes the columns that have
  /// a surplus.
  AdvancedColumns (*advance_columns)(const ColumnVectors& columns, std::int32_t first,
                                     std::int32_t last, double damping, std::int32_t* with_surplus);
  /// Lowers the ceilings of the columns [first, last), or raises them and writes those columns.
  AdvancedColumns (*advance_ceilings)(const double* totals, const double* availabilities,
                                      std::int32_t first, std::int32_t last, double* ceilings,
                                      std::int32_t* raised);
  /// Moves the `pages` of `sums` that are not all zero to `values`, and leaves zeros behind. Keeps
  /// just those pages, and returns their number.
  std::int32_t (*take_pages)(double* sums, std::int32_t* pages, std::int32_t count, double* values);
  void (*add_pages)(double* sums, const std::int32_t* pages, std::int32_t count,
                    const double* values);
};

AFFINITYPROP_DECLARE_KERNELS(ColumnKernels, column_kernels)

}  // namespace affinityprop
