#pragma once

// The storage of the pruned engine for points in few dimensions, as plain data. group_data.hpp
// explains the terms.
//
// A *tile* is a group of nearby rows, and a *page* is as many nearby candidates. A candidate's
// *position* is `page * kGroupRows + lane`. Similarities are computed as they are needed.

#include "messages/group_data.hpp"

namespace affinityprop {

/// Points of one dimension get a second one of zeros.
constexpr int kLeastTileDimensions = 2, kMostTileDimensions = 3;

/// A box of the page tree. Nodes are stored parent first, so that a walk needs no stack.
struct alignas(64) PageNode {
  double low[kMostTileDimensions], high[kMostTileDimensions];
  double largest_availability;
  /// The node that follows this one's subtree, and the page of a leaf or else -1.
  std::int32_t next, page;
};

/// The candidates, page by page.
struct PagesView {
  const PageNode* nodes;
  /// For each page, one entry an axis.
  const Lanes* coordinates;
  /// -1 in the lanes that pad the last page. Their availability is -inf.
  const LaneIndices* points;
  /// By position.
  const double *availability, *surplus;
};

struct TileRows {
  Lanes coordinates[kMostTileDimensions];
  /// A row's similarity is this times a squared distance.
  Lanes factor;
  /// The tile's active pages hold every column that is more similar than this.
  Lanes reach;
  std::int32_t first_row;
  MeanBest mean_best;
};

/// A column's messages with all the rows of a tile. On the diagonal the shortfall is -inf.
struct TrackedColumn {
  Lanes shortfall, bonus;
};

/// Tracked positions are padded with -1 to a multiple of this.
constexpr int kTrackedPadding = 16;

struct TileView {
  TileRows* rows;
  TrackedColumn* tracked;
  const std::int32_t* positions;
  std::int32_t tracked_count;
};

/// Past winners that are far from the top two. Their messages are those of the window's start.
struct RestingView {
  const Lanes* bonuses;
  Lanes* shortfalls;
  const std::int32_t* positions;
  std::int32_t count;
};

/// What several tiles, one to a lane, ask of the tree: the columns within a squared distance
/// `radius` of their boxes for which `B(k) + factor * squared distance > floor`.
struct Probes {
  Lanes low[kMostTileDimensions], high[kMostTileDimensions];
  Lanes radius, factor, floor;
};

struct FoundPage {
  std::int32_t node;
  /// A bit for each probe that may have a column in it.
  std::uint32_t probes;
};

/// The pages of a walk, as they concern one of its probes.
struct Findings {
  const Probes* probes;
  int lane;
  const FoundPage* pages;
  std::int32_t count;
};

struct TileKernels {
  /// Returns the number of pages found.
  std::int32_t (*walk)(const PagesView& pages, const Probes& probes, FoundPage* found);

  /// Updates the tracked shortfalls, and merges their offers in.
  void (*tracked_offers)(const TileView& tile, const PagesView& pages, const ColumnTerms& terms,
                         GroupOffers& offers);
  /// Whether a column would be among some row's top two if it had no shortfall.
  bool (*challenges)(const TileRows& rows, const PagesView& pages, std::int32_t position,
                     const GroupOffers& offers);
  /// Writes the positions of the untracked columns that do, and returns their number.
  std::int32_t (*find_challengers)(const TileView& tile, const PagesView& pages,
                                   const Findings& found, const GroupOffers& offers,
                                   std::int32_t* positions);
  /// Takes the shortfalls of a column without bonuses through an earlier window.
  void (*replay_column)(const TileRows& rows, const PagesView& pages, std::int32_t position,
                        const Window& window, const Lanes* mean_best, const double* surplus,
                        Lanes& shortfalls);
  /// Takes the last tracked column through the window, and merges its offers in.
  void (*admit)(const TileView& tile, const PagesView& pages, const Window& window,
                const ColumnTerms& terms, GroupOffers& offers);

  /// Writes the pages that some row reaches, and returns their number.
  std::int32_t (*find_reached)(const TileRows& rows, const PagesView& pages, const Findings& found,
                               std::int32_t* reached);
  /// Updates the bonuses, and adds the positive responsibilities into `support`, by position.
  void (*add_support)(const TileView& tile, const PagesView& pages, const ColumnTerms& terms,
                      const GroupOffers& offers, const std::int32_t* active, std::int32_t count,
                      double* support);
  /// `fade` is what is left of the bonuses now.
  void (*add_resting_support)(const TileRows& rows, const PagesView& pages,
                              const RestingView& resting, double gain, double fade,
                              double* support);

  /// Takes a page's kGroupRows `shortfalls` through the window, for each active page.
  void (*catch_up)(const TileRows& rows, const PagesView& pages, const Window& window,
                   const std::int32_t* active, std::int32_t count, Lanes* const* shortfalls);
  void (*catch_up_resting)(const TileRows& rows, const PagesView& pages, const Window& window,
                           const RestingView& resting);
};

}  // namespace affinityprop
