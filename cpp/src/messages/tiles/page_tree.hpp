#pragma once

#include "affinityprop/problem.hpp"
#include "messages/tiles/tile_data.hpp"

namespace affinityprop {

/// The candidates in pages under a tree of boxes, with copies of their terms.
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
  void add_subtree(Index first_page, Index last_page);

  Runtime& runtime_;
  Similarity::Coordinates source_;
  int dimensions_;
  std::vector<Index> positions_;
  std::vector<LaneIndices> points_;
  std::vector<Lanes> coordinates_;
  std::vector<PageNode> nodes_;
  std::vector<double> availability_, surplus_;
};

}  // namespace affinityprop
