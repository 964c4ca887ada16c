#pragma once

#include "affinityprop/problem.hpp"
#include "messages/tiles/kernels.hpp"

namespace affinityprop {

/// The candidates' k-d tree, laid out for the kernels: each leaf is a page, with copies of its
/// terms.
class PageTree {
 public:
  explicit PageTree(const Problem& problem);

  int dimensions() const { return dimensions_; }
  Index page_count() const { return static_cast<Index>(points_.size()); }
  double coordinate(Index point, int axis) const;

  /// -1 for the positions that pad the last page.
  Index point_at(Index position) const {
    return points_[position / kGroupRows].lane[position % kGroupRows];
  }
  /// -1 for a barred point.
  Index position_of(Index point) const { return positions_[point]; }

  void advance(const ColumnTerms& terms);

  PagesView view;

 private:
  Runtime& runtime_;
  Similarity::Coordinates source_;
  int dimensions_;
  std::vector<Index> positions_;
  std::vector<LaneIndices> points_;
  std::vector<Lanes> coordinates_;
  std::vector<PageBox> boxes_;
  std::vector<double> availability_, surplus_;
};

}  // namespace affinityprop
