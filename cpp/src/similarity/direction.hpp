#pragma once

#include <optional>

#include "base/common.hpp"

namespace affinityprop {

/// Scales a row to unit length, about its mean if `centred`. The row is `values`, and `absent`
/// zeros. Returns what is still to be taken off every feature, or nothing if the row has no
/// direction. Callers give such rows an axis of their own.
inline std::optional<double> normalize(double* values, std::size_t count, double absent,
                                       bool centred) {
  double* const end = values + count;
  if (centred && absent == 0) {
    // Unlike the mean, the first value leaves a constant row exactly zero.
    const double first = values[0] / 2;
    for (double* x = values; x != end; ++x) *x = *x / 2 - first;
  }
  // Dividing by the largest value first avoids overflow, and makes parallel rows equal.
  double largest = 0;
  for (double* x = values; x != end; ++x) largest = std::max(largest, std::abs(*x));
  if (largest == 0) return {};
  for (double* x = values; x != end; ++x) *x /= largest;
  const double mean =
      centred ? std::accumulate(values, end, 0.0) / (absent + static_cast<double>(count)) : 0;
  double squares = absent * mean * mean;
  for (double* x = values; x != end; ++x) squares += (*x - mean) * (*x - mean);
  const double length = std::sqrt(squares);
  for (double* x = values; x != end; ++x) *x /= length;
  return mean / length;
}

}  // namespace affinityprop
