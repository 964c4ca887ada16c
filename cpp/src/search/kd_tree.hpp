#pragma once

#include "affinityprop/similarity.hpp"
#include "search/scan_search.hpp"
#include "similarity/distance.hpp"

namespace affinityprop {

/// A spatial index over points of few dimensions. Each node also knows its largest offset.
class KdTree final : public Search {
 public:
  /// From 8 on, the distance kernel sums in another order than the tree does.
  static constexpr int kMostDimensions = 7;

  /// Borrows `coordinates`, which has a row for every point.
  KdTree(Span<double> coordinates, int dimensions, Distance distance, Indices columns,
         Runtime& runtime);

  /// The columns, leaf by leaf. Every kGroupRows of them in a row lie in a box of their own.
  const std::vector<Index>& order() const { return columns_; }

  void set_offsets(const double* offsets) override;
  void within(Span<Query> queries, const HitSink& sink) const override;
  void levels(Indices rows, int rank, int stride, double* out) const override;

 private:
  static constexpr std::size_t kLeaf = 16;

  /// Node 1 is the root, and node j has the children 2j and 2j + 1.
  struct Node {
    Index first, last;
    double largest_offset;
  };

  bool is_leaf(std::size_t node) const { return 2 * node >= nodes_.size(); }
  const double* point(Index i) const { return coordinates_.data() + i * dimensions_; }
  void split(std::size_t node);

  // `fixed` is the number of dimensions where the compiler should know it, or else 0.
  template <int fixed>
  double nearest_in_box(const double* from, std::size_t node) const;
  template <int fixed>
  double farthest_in_box(const double* from, std::size_t node) const;
  template <int fixed>
  void leaf_separations(const double* from, const Node& leaf, double* out) const;
  template <int fixed>
  void collect(const Query& query, std::vector<Hit>& hits) const;
  void approach(const double* from, std::size_t node, Leaders& leaders) const;

  Span<double> coordinates_;
  std::size_t dimensions_;
  Distance distance_;
  Runtime& runtime_;
  std::vector<Index> columns_;
  std::vector<Node> nodes_;
  /// For each node, its lowest and then its highest coordinates.
  std::vector<double> boxes_;
  /// In the order of `columns_`; `by_axis_` holds one such array for each dimension.
  std::vector<double> by_axis_, offsets_;
};

}  // namespace affinityprop
