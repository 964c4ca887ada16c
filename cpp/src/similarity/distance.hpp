#pragma once

#include "affinityprop/similarity.hpp"
#include "base/common.hpp"

namespace affinityprop {

/// Turns the separation of two points, their squared Euclidean or their Manhattan distance, into a
/// similarity, and back. Similarity falls as separation grows.
class Distance {
 public:
  Distance(Metric metric, double power)
      : metric_(metric),
        exponent_(metric == Metric::euclidean ? power / 2 : power),
        slope_(angular() ? 0.5 : 1),
        linear_(exponent_ == 1 && metric != Metric::great_circle) {
    require(power > 0 && power < kInfinity, "power must be positive and finite");
  }

  bool manhattan() const { return metric_ == Metric::manhattan; }

  /// Whether only the points' directions count.
  bool angular() const { return metric_ == Metric::cosine || metric_ == Metric::correlation; }

  /// Whether similarity is `-slope() * separation`.
  bool linear() const { return linear_; }
  double slope() const { return slope_; }

  double similarity(double separation) const {
    double distance = slope_ * separation;
    if (linear_) return 0 - distance;
    if (metric_ == Metric::great_circle) {
      distance = kEarthDiameter * std::asin(std::min(1.0, std::sqrt(separation) / 2));
    }
    if (exponent_ == 1) return 0 - distance;
    return 0 - (exponent_ == 0.5 ? std::sqrt(distance) : std::pow(distance, exponent_));
  }

  /// The same in place, in loops that the compiler can vectorise.
  void to_similarities(double* values, std::size_t count) const {
    const Distance self = *this;
    double* const end = values + count;
    if (linear_) {
      for (; values != end; ++values) *values = 0 - self.slope_ * *values;
    } else if (exponent_ == 0.5 && metric_ != Metric::great_circle) {
      for (; values != end; ++values) *values = 0 - std::sqrt(self.slope_ * *values);
    } else {
      for (; values != end; ++values) *values = self.similarity(*values);
    }
  }

  /// The inverse, to within rounding; negative for a similarity that no pair has.
  double separation(double similarity) const {
    if (linear_) return -similarity / slope_;
    if (similarity > 0) return -1;
    const double distance = exponent_ == 1     ? -similarity
                            : exponent_ == 0.5 ? similarity * similarity
                                               : std::pow(-similarity, 1 / exponent_);
    if (metric_ != Metric::great_circle) return distance / slope_;
    const double angle = distance / kEarthDiameter;
    return angle >= 1.5707963 ? kInfinity : 4 * std::sin(angle) * std::sin(angle);
  }

  /// No column with this offset or less is a hit beyond this separation.
  double reach(const Query& query, double offset) const {
    const double rounding = 0x1p-48 * (std::abs(query.floor) + std::abs(offset));
    return separation((query.floor - offset - rounding) / query.weight) * (1 + kRounding);
  }

  /// Every pair closer than this is known to the query's caller.
  double known_within(const Query& query) const {
    const double limit = separation(query.known_above / query.weight);
    return limit < kInfinity ? limit * (1 - kRounding) : -1;
  }

  /// Rejects points whose coordinates differ by so much, or so little, that similarities are lost.
  void require_representable(double range, double dimensions) const {
    const double one_axis = manhattan() ? range : range * range;
    require(range < 1e120 && similarity(4 * dimensions * one_axis) > -kLargestMagnitude,
            "data is spread so widely that its similarities overflow: rescale it, or lower power");
    require(range == 0 || (range > 1e-120 && similarity(one_axis) < -1 / kLargestMagnitude),
            "data is spread so little that its similarities underflow: rescale it, or lower power");
  }

  static constexpr double kRounding = 1e-9;

 private:
  /// Twice the mean radius, in kilometres.
  static constexpr double kEarthDiameter = 2 * 6371.0088;

  Metric metric_;
  double exponent_, slope_;
  bool linear_;
};

}  // namespace affinityprop
