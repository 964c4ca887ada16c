#pragma once

#include <mutex>
#include <variant>

#include "similarity/distance.hpp"

namespace affinityprop {

class Screen;

/// Similarities computed on demand from dense coordinates.
class Points final : public Similarity {
 public:
  /// Below this many points, building an index or a screen costs more than it saves.
  static constexpr Index kFew = 48;

  /// What every selection shares.
  struct Data {
    std::variant<MatrixView<float>, MatrixView<double>> view;
    Index dimensions;
    Distance distance;
    /// The largest difference of any coordinate from the first point's.
    double widest_range;
    /// Keeps a normalised copy alive.
    std::shared_ptr<const void> owner;
  };

  Points(Data data, std::vector<Index> places);
  ~Points() override;

  Index dimensions() const { return data_.dimensions; }
  const Distance& distance() const { return data_.distance; }
  double widest_range() const { return data_.widest_range; }

  /// Writes the coordinates between which `distance()` is measured.
  void read(Index i, double* out) const;

  /// The coordinates of every point, if the source is indexed.
  Coordinates table() const { return {table_.data(), dimensions(), distance().slope()}; }

  /// Made on first use.
  const Screen& screen(Runtime& runtime) const;

  void block(Indices rows, Indices columns, double* out) const override;
  SimilarityPtr select(Indices points) const override;
  Copies copies(Runtime& runtime) const override;
  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override;
  void column_sums(Indices members, Span<double> weights, Span<double> bonus, double* out,
                   Runtime& runtime) const override;

 private:
  /// Separations, where enough rows share the cost of laying out the columns.
  void grouped_block(Indices rows, Indices columns, double* out) const;

  /// Calls `body` with point i's floats or doubles.
  template <class Body>
  auto with_point(Index i, Body&& body) const {
    return std::visit(
        [&](const auto& view) { return body(view.data + places_[i] * view.row_stride); },
        data_.view);
  }

  Data data_;
  std::vector<Index> places_;
  std::vector<double> table_;
  mutable std::mutex screen_mutex_;
  mutable std::unique_ptr<Screen> screen_;
};

}  // namespace affinityprop
