#pragma once

#include <array>

#include "similarity/kernels.hpp"
#include "similarity/points.hpp"

namespace affinityprop {

/// A centred copy of the points in few bits. Kernels bound separations on it from both sides,
/// rounding included, so that only pairs near a threshold need their exact value.
class Screen {
 public:
  /// Bounds are computed for so many rows and columns at a time.
  static constexpr std::size_t kRows = 64, kColumns = 96;
  static constexpr float kFar = std::numeric_limits<float>::infinity();

  /// Up to kRows rows, laid out for the kernels.
  class Batch {
   public:
    explicit Batch(const Screen& screen);

    void load(Indices rows);
    std::int32_t lanes() const { return lanes_; }

    /// Takes at most kColumns.
    Bounds bound(Indices columns);

    Index found[kRows * kColumns + kFoundPadding];
    /// For each lane, the columns whose exact similarity is needed.
    std::array<std::vector<Index>, kRows> suspects;

   private:
    struct alignas(64) Line {
      std::int32_t words[kPanelRows];
    };

    const Screen& screen_;
    std::unique_ptr<Line[]> panels_;
    std::int32_t lanes_ = 0;
    alignas(64) float lower_[kRows * kColumns];
  };

  Screen(const Points& points, Runtime& runtime);

  /// Adding a row's and a column's slack to their lower bound gives an upper one.
  const float* slack() const { return slack_.data(); }

  /// Separation in the copy, per unit of true separation.
  double unit() const { return unit_; }

  /// A separation in the copy's units, rounded away from the bounds that must not pass it.
  float scaled(double separation, double direction) const;

  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const;

 private:
  void encode(Index i, const std::vector<double>& point);

  const Points& points_;
  Encoding encoding_;
  /// For each point.
  std::size_t words_;
  double unit_;
  Reservation memory_;
  std::unique_ptr<std::int32_t[]> copy_;
  std::vector<float> bias_, slack_, step_;
};

}  // namespace affinityprop
