#pragma once

#include "base/dispatch.hpp"

namespace affinityprop {

/// Consecutive rows of the dense engine, whose arrays are padded to whole pages.
struct DenseBatch {
  Lanes *responsibility, *availability;
  std::int32_t first_row, rows, n, pages;
};

/// What RowInput and RowOutput hold, as plain data.
struct DenseTerms {
  const double *column_total, *own_offer, *outside_offer;
  double last_damping, damping, sole_option_lead;
  /// Where this is null, only the availabilities are updated.
  double* support;
  double* rival;
  std::int32_t* choice;
  std::int32_t outside;
};

/// Each takes its rows through an iteration.
struct DenseKernels {
  /// For rows that are weighted and padded, with -inf on the diagonal and in the padding.
  void (*of_copy)(const DenseBatch& batch, const Lanes* similarities, const DenseTerms& terms);
  /// For one row, as the caller stored it.
  void (*of_floats)(const DenseBatch& batch, const float* row, double weight,
                    const DenseTerms& terms);
  void (*of_doubles)(const DenseBatch& batch, const double* row, double weight,
                     const DenseTerms& terms);
};

AFFINITYPROP_DECLARE_KERNELS(DenseKernels, dense_kernels)

}  // namespace affinityprop
