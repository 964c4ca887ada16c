#pragma once

#include "similarity/distance.hpp"

namespace affinityprop {

/// Similarities computed on demand from sparse features. Two points are as far apart as their sizes
/// add up to, less twice their overlap, which is a sum over the features that they share.
class SparsePoints final : public Similarity {
 public:
  struct Entry {
    Index feature;
    /// The norm of this entry and of the point's entries of commoner features, in the table's
    /// scale, rounded up. Two of these bound what a pair overlaps in from this feature on.
    float rest;
    double value;
  };

  /// A point is its entries, zero elsewhere, with `mean` taken off every feature.
  struct Point {
    Span<Entry> entries;
    double mean = 0;
    /// Its separation from the origin, and the same without taking off the mean.
    double size = 0, raw_size = 0;
    /// Without a direction, its one entry is on a spare axis.
    bool is_void = false;
  };

  /// What every selection shares.
  struct Table {
    Table(Distance distance, double dimensions, Runtime& runtime);

    Distance distance;
    double dimensions;
    /// Entries' features are below this, which is of the order of the number of entries.
    Index features = 0;
    /// Brings every value below 2.
    double scale = 1;
    /// As in Traits.
    double least = -kInfinity;
    Reservation memory;
    std::vector<Entry> entries;
  };

  SparsePoints(std::shared_ptr<const Table> table, std::vector<Point> points)
      : Similarity(points.size()), table_(std::move(table)), points_(std::move(points)) {
    traits_.least = table_->least;
  }

  const Table& table() const { return *table_; }
  const Point& point(Index i) const { return points_[i]; }

  /// A feature's term of an overlap. Terms are added in the order of the features.
  template <bool manhattan, class T>
  static T term(T a, T b) {
    return manhattan ? (std::abs(a) + std::abs(b) - std::abs(a - b)) / 2 : a * b;
  }

  /// To within the rounding of the raw sizes.
  double rough_separation(const Point& a, const Point& b, double overlap) const {
    return a.size + b.size - 2 * (overlap - table_->dimensions * (a.mean * b.mean));
  }

  /// Whether subtracting the overlap has cancelled too many digits.
  static bool is_cancelled(const Point& a, const Point& b, double rough_separation) {
    return rough_separation < (a.raw_size + b.raw_size) / 1024;
  }

  double separation(const Point& a, const Point& b, double overlap) const {
    const double rough = rough_separation(a, b, overlap);
    return is_cancelled(a, b, rough) ? separation_by_features(a, b) : rough;
  }

  void block(Indices rows, Indices columns, double* out) const override;
  SimilarityPtr select(Indices points) const override;
  Copies copies(Runtime& runtime) const override;
  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override;

 private:
  double separation_by_features(const Point& a, const Point& b) const;

  std::shared_ptr<const Table> table_;
  std::vector<Point> points_;
};

}  // namespace affinityprop
