#pragma once

#include "engine/group.hpp"

namespace affinityprop {

/// Groups of nearby points in few dimensions, which all follow the list of the row in their middle.
/// The triangle inequality says how far down it each must go. Similarities are computed as they are
/// needed, so an entry stores its shortfall alone.
class TileLayout {
 public:
  struct Rows : Group {
    using Group::Group;

    std::size_t bytes() const {
      return Group::bytes() + columns.capacity() * (sizeof(Index) + sizeof(double));
    }

    /// See TileView.
    Lanes coordinates[kMostTileDimensions + 1] = {};
    /// Each row's distance from the middle one.
    Lanes offset = {};
    int middle = 0;
    double threshold = kInfinity;
    /// The middle row's own column, if that is a candidate, and then its list.
    std::vector<Index> columns;
    std::vector<double> closeness;
  };

  /// Few enough that their shortfalls stay in the cache through the iteration.
  static constexpr std::size_t kGroupsAtOnce = 4;

  /// Whether the points are of the right kind, and numbered for locality.
  static bool suits(const Problem& problem);

  TileLayout(const Problem& problem, Neighbors& lists, const ColumnTerms& terms);

  void start(Rows* first, Rows* last, Workspace& space);
  void advance(const RowInput&, double) { outside_->set_offsets(terms_.availability); }
  void iterate(Rows* first, Rows* last, Workspace& space);

 private:
  TileView view(Rows& rows) const {
    return {rows.view(),        rows.columns.data(), rows.closeness.data(), points_.values,
            points_.dimensions, rows.first_row,      rows.coordinates};
  }

  void place(Rows& rows) const;
  double reach(const Rows& rows, const Lanes& levels, double scale, double shift) const;
  double closeness_at(const Rows& rows, double distance) const;
  void find_offers(Rows* first, Rows* last, Workspace& space) const;
  void adopt(Rows& rows) const;

  const Problem& problem_;
  Neighbors& lists_;
  const ColumnTerms& terms_;
  Similarity::Coordinates points_;
  std::unique_ptr<Search> outside_;
};

}  // namespace affinityprop
