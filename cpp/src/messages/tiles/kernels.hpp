#pragma once

// The tile engine's storage, as plain data. pruned/kernels.hpp explains the terms.
//
// A *tile* is a group of nearby rows, and a *page* is as many nearby candidates. A candidate's
// *position* is `page * kGroupRows + lane`.

#include "messages/pruned/kernels.hpp"

namespace affinityprop {

/// Points of one dimension get a second one of zeros.
constexpr int kLeastTileDimensions = 2, kMostTileDimensions = 3;

/// A box is followed by its first child's subtree, which has half its pages, rounded down.
struct alignas(64) PageBox {
  double low[kMostTileDimensions], high[kMostTileDimensions];
  double largest_availability;
  std::int32_t first_page, pages;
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
};

/// The boxes of a *batch* of tiles, one to a lane, and the factor of each one's lightest row.
struct BatchRows {
  Lanes low[kMostTileDimensions], high[kMostTileDimensions], largest_factor;
};

constexpr int kBatchRows = kGroupRows * kGroupRows;

/// A row's plain responsibility is positive within a disc around it. These are its batch's discs.
struct alignas(64) Discs {
  double centres[kMostTileDimensions][kBatchRows], factor[kBatchRows], mean_best[kBatchRows];
};

/// A batch's shares hold for as long as each disc's squared radius stays within these.
struct alignas(64) Leeway {
  double least[kBatchRows], most[kBatchRows];
};

/// What a batch gives the columns in a box.
struct Share {
  /// A bit for each row whose disc covers the box, and for each whose rim may cross it.
  std::uint64_t covering, crossing;
  /// At `z` from the box's low corner, the former's similarities sum to `mass z^2 + slope z +
  /// value`.
  double mass, slope[kMostTileDimensions], value;
  std::int32_t box;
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

/// A box, and a bit for each tile of a batch that it concerns.
struct Visit {
  std::int32_t box;
  std::uint32_t tiles;
};

/// Each has room for all boxes, and two more.
struct Walk {
  Visit *queue, *found;
};

/// What each tile of a batch asks of the tree: the columns within a squared distance `radius` of
/// its box for which `B(k) + largest_factor * squared distance >= floor`.
struct Probes {
  Lanes radius, floor;
};

/// The pages of a walk, as they concern the tile in one lane.
struct Findings {
  const BatchRows* batch;
  int lane;
  const Visit *next, *end;
  /// The page before `next`, and a bit for each of its columns that is still to be tried.
  std::int32_t page;
  std::uint32_t columns;
};

/// Sums by position, and a bit for each page that has any.
struct PageSums {
  double* values;
  std::uint64_t* pages;
};

struct TileKernels {
  /// Returns the number of pages found.
  std::int32_t (*find_pages)(const BatchRows& batch, const PagesView& pages, const Probes& probes,
                             const Walk& walk);

  /// Updates the tracked shortfalls, and merges their offers in.
  void (*tracked_offers)(const TileView& tile, const PagesView& pages, const ColumnTerms& terms,
                         GroupOffers& offers);
  /// Whether a column would be among some row's top two if it had no shortfall.
  bool (*challenges)(const TileRows& rows, const PagesView& pages, std::int32_t position,
                     const GroupOffers& offers, Lanes& similarity);
  /// The position of the next untracked column that does, or -1.
  std::int32_t (*next_challenger)(const TileView& tile, const PagesView& pages, Findings& found,
                                  const GroupOffers& offers, Lanes& similarity);
  /// Merges in the offers of the last tracked column, which is up to date.
  void (*admit)(const TileView& tile, const PagesView& pages, double decay, GroupOffers& offers);

  /// Whether every disc is within its leeway.
  bool (*fits)(const Discs& discs, double gain, const Leeway& leeway);
  /// Sets a new leeway, writes the shares that hold for it, and returns their number.
  std::int32_t (*find_shares)(const BatchRows& batch, const Discs& discs, const PagesView& pages,
                              double gain, const Walk& walk, Leeway& leeway, Share* shares);
  /// Adds the plain responsibilities that are positive, those on the diagonal too.
  void (*add_plain_support)(const Discs& discs, const Share* shares, std::int32_t count,
                            const PagesView& pages, double gain, const PageSums& support);
  /// Updates the tracked bonuses, and adds what they and the former winners' give.
  void (*add_bonus_support)(const TileView& tile, const FormerWinners& former,
                            const PagesView& pages, const ColumnTerms& terms,
                            const GroupOffers& offers, const PageSums& support);
};

/// By the number of dimensions, from the least up.
struct TileKernelsByDimensions {
  TileKernels of[kMostTileDimensions - kLeastTileDimensions + 1];
};

AFFINITYPROP_DECLARE_KERNELS(TileKernelsByDimensions, tile_kernels)

}  // namespace affinityprop
