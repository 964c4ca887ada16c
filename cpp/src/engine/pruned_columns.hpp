#pragma once

#include "affinityprop/row_pass.hpp"
#include "kernels/kernels.hpp"

namespace affinityprop {

/// The pruned engine's view of the columns, derived from their totals c(k).
///
/// Each column has a ceiling on its availability that is seldom raised. In a calm iteration a row
/// looks only at the columns that it watches, whose ceilings bring them near its top two, unless a
/// ceiling near it was raised. In a stormy one so many were that every row scans its list.
class PrunedColumns {
 public:
  explicit PrunedColumns(const Problem& problem);

  /// `mean_length` is that of the rows' lists, which decides whether watching pays.
  void advance(const RowInput& input, double mean_length);

  /// The terms for the last iteration's availabilities.
  PrefixColumns prefix;
  /// g, after this iteration.
  double gain = 0;
  /// What every memory must be multiplied by first; 1 except when the decay restarts.
  double rescale = 1;

  bool calm = false;
  /// Whether watch lists of the last iteration still hold, apart from `raised`.
  bool watches_hold = false;
  /// The columns whose ceilings rose, with those as offsets; null if there are none to tell of.
  std::unique_ptr<Search> raised;
  /// All candidates. The offsets are the ceilings in a calm iteration, and else the availabilities.
  std::unique_ptr<Search> outside;

  /// B(k), max(0, c(k)), and the ceiling on B(k), which is 0 wherever c(k) is positive.
  std::vector<double> availability, surplus, ceiling;
  double largest_availability = 0, largest_ceiling = 0;

 private:
  const Problem& problem_;
};

}  // namespace affinityprop
