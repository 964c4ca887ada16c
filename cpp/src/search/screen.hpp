#pragma once

#include "affinityprop/similarity.hpp"
#include "similarity/distance.hpp"
#include "similarity/kernels.hpp"

namespace affinityprop {

/// A centred single-precision copy of the points. Tiled kernels bound separations on it from both
/// sides, rounding included, so that only pairs near a threshold need their exact value.
class Screen {
 public:
  /// `read(i, out)` writes point i; `exact` gives the similarities that the bounds stand for.
  Screen(const Similarity& exact, Index dimensions, Distance distance, double widest_range,
         const std::function<void(Index, double*)>& read, Runtime& runtime);

  std::unique_ptr<Search> search(Indices columns, Runtime& runtime) const;
  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const;

 private:
  friend class Batch;
  friend class ScreenSearch;

  /// A separation in the copy's units, rounded away from the bounds that must not pass it.
  float scaled(double separation, double direction) const;

  const Similarity& exact_;
  Index dimensions_;
  Distance distance_;
  /// Separation in the copy, per unit of true separation.
  double unit_;
  std::unique_ptr<float[]> coordinates_;
  std::vector<float> bias_, slack_;
};

}  // namespace affinityprop
