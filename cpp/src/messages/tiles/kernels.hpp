#pragma once

// The tile engine's storage, as plain data. pruned/kernels.hpp explains the terms.
//
// A *tile* is a group of nearby rows, and a *page* is as many nearby candidates. A candidate's
// *position* is `page * kGroupRows + lane`.

#include "messages/pruned/kernels.hpp"

namespace affinityprop {

/// Points of one dimension get a second one of zeros.
constexpr int kLeastTileDimensions = 2, kMostTileDimensions = 3;

/// Boxes are stored parent first, so that a walk needs no stack.
struct alignas(64) PageBox {
  double low[kMostTileDimensions], high[kMostTileDimensions];
  double largest_availability;
  /// The box that follows this one's subtree, and the page of a leaf or else -1.
  std::int32_t next, page;
};

/// The candidates, page by page.
struct PagesView {
  const PageBox* boxes;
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
  /// Each row's distance from the centroid, which is given relative to the first row.
  Lanes spread;
  double centroid[kMostTileDimensions];
  /// The sums of the factors, and of the rows' similarities to the centroid.
  double mass, at_centroid;
  std::int32_t first_row;
};

/// Tracked positions are padded with -1 to a multiple of this.
constexpr int kTrackedPadding = 16;

/// A tile tracks a column for all its rows at once. On the diagonal the shortfall is -inf.
struct TileView {
  const TileRows* rows;
  const Lanes* mean_best;
  Tracked* tracked;
  const std::int32_t* positions;
  std::int32_t tracked_count;
};

/// A column that has a bonus, and has not been tracked since this epoch began.
struct FormerWinner {
  std::int32_t position, epoch;
};

struct FormerWinners {
  const FormerWinner* columns;
  const Lanes* bonuses;
  std::int32_t count;
  /// What is left of a bonus, for each epoch from the first that is kept.
  const double* fades;
  std::int32_t first_epoch;
};

/// What several tiles, one to a lane, ask of the tree: the columns within a squared distance
/// `radius` of their boxes for which `B(k) + factor * squared distance > floor`.
struct Probes {
  Lanes low[kMostTileDimensions], high[kMostTileDimensions];
  Lanes radius, factor, floor;
};

struct FoundPage {
  std::int32_t box;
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
                     const GroupOffers& offers, Lanes& similarity);
  /// Writes the positions of the untracked columns that do, and returns their number.
  std::int32_t (*find_challengers)(const TileView& tile, const PagesView& pages,
                                   const Findings& found, const GroupOffers& offers,
                                   std::int32_t* positions);
  /// Merges in the offers of the last tracked column, which is up to date.
  void (*admit)(const TileView& tile, const PagesView& pages, double decay, GroupOffers& offers);

  /// Writes the pages with a similarity above some row's `reach`, and returns their number.
  std::int32_t (*find_reached)(const TileRows& rows, const Lanes& reach, const PagesView& pages,
                               const Findings& found, std::int32_t* reached);
  /// Adds the plain responsibilities that are positive into `support`, by position. `scratch` has
  /// room for one page more than are reached.
  void (*add_plain_support)(const TileView& tile, const PagesView& pages, double gain,
                            const std::int32_t* reached, std::int32_t count, std::int32_t* scratch,
                            double* support);
  /// Updates the tracked bonuses, and adds what they and the former winners' give.
  void (*add_bonus_support)(const TileView& tile, const FormerWinners& former,
                            const PagesView& pages, const ColumnTerms& terms,
                            const GroupOffers& offers, double* support);
};

/// By the number of dimensions, from the least up.
struct TileKernelsByDimensions {
  TileKernels of[kMostTileDimensions - kLeastTileDimensions + 1];
};

AFFINITYPROP_DECLARE_KERNELS(TileKernelsByDimensions, tile_kernels)

}  // namespace affinityprop
