// The pruned engine for squared distances in up to three dimensions. It stores no similarity and no
// list. One iteration, for each tile:
//
//   1. Update the tracked columns' shortfalls, which gives each row's top two offers so far.
//   2. Walk the page tree for columns that challenge those. Track them, replayed from the past.
//   3. Update M. If a responsibility may now be positive beyond the reached pages, walk for more.
//   4. Add the plain responsibilities to the reached pages' support, and then the bonuses.
//   5. At the end of an epoch, put M on record, and let go of the columns that no longer challenge.
//
// Batches of eight tiles walk the tree together.

#include "messages/support.hpp"
#include "messages/tiles/page_tree.hpp"
#include "messages/tiles/tile.hpp"

namespace affinityprop {
namespace {

/// A reach is set this much wider than needed, so that it lasts a while.
constexpr double kReachMargin = 1.03;
/// Widens a radius past the rounding of the terms that it comes from.
constexpr double kSlack = 1 + 1e-9;

struct alignas(64) Block {
  std::vector<Tile> tiles;
  /// One for each batch.
  std::vector<Probes> probes;
  /// By position: the pages that its tiles have reached or tracked.
  PageSet pages;
};

struct alignas(64) Workspace {
  Workspace(Index pages, Index n)
      : found(pages + 1),
        positions(pages * kGroupRows + kFoundPadding),
        by_position(pages * kGroupRows),
        by_point(padded(n)),
        point_pages(n) {}

  GroupOffers offers[kGroupRows] = {};
  std::vector<FoundPage> found;
  std::vector<Index> positions;
  /// The block's support, and the pages of points that have any.
  std::vector<double> by_position, by_point;
  PageSet point_pages;
  BlockSupport positioned;
};

struct Batch {
  Tile* tiles;
  int size;
  Probes& probes;
  PageSet& pages;
  Workspace& space;
};

class TiledRows final : public PrunedRows {
 public:
  TiledRows(const Problem& problem, Blocks blocks)
      : PrunedRows(problem, blocks, sizeof(Tile) / kGroupRows, /*keeps_past=*/true),
        tree_(problem_),
        kernels_(tile_kernels().of[tree_.dimensions() - kLeastTileDimensions]),
        blocks_(blocks.last - blocks.first),
        workspaces_(problem.runtime().threads(), {tree_.page_count(), problem.size()}) {}

 private:
  void advance(const RowInput&) override { tree_.advance(terms_); }

  std::size_t iterate(const Task& task) override {
    Block& block = blocks_[task.block];
    if (block.tiles.empty()) start(block, task);
    Workspace& space = workspaces_[task.thread];
    const std::size_t count = block.tiles.size();
    std::size_t bytes = 0;
    for (std::size_t first = 0; first < count; first += kGroupRows) {
      const Batch batch = {&block.tiles[first], std::min<int>(kGroupRows, int(count - first)),
                           block.probes[first / kGroupRows], block.pages, space};
      find_offers(batch, task);
      extend_reach(batch);
      for (int j = 0; j < batch.size; ++j) {
        const std::size_t next = first + j + kGroupRows;
        if (next + kGroupRows < count) {
          prefetch_group(block.tiles[next + kGroupRows], history_.present());
        }
        if (next < count) prefetch_entries(block.tiles[next]);
        add_support(batch.tiles[j], space.offers[j], space);
        if (history_.ends_epoch()) end_epoch(batch.tiles[j], space.offers[j]);
        bytes += batch.tiles[j].bytes();
      }
    }
    report_support(block.pages, space, task.support);
    return bytes;
  }

  AFFINITYPROP_INLINE static void prefetch_entries(const Tile& tile) {
    prefetch(tile.tracked.data(), tile.tracked.size());
    prefetch(tile.positions.data(), tile.tracked.size());
    prefetch(tile.reached.data(), tile.reached.size());
    prefetch(tile.former_bonuses.data(), tile.former.size());
    prefetch(tile.former.data(), tile.former.size());
  }

  void start(Block& block, const Task& task) const {
    const Index count = (task.last_row - task.first_row - 1) / kGroupRows + 1;
    block.pages = PageSet(tree_.page_count() * kGroupRows);
    block.probes.resize((count - 1) / kGroupRows + 1);
    block.tiles.reserve(count);
    for (Index j = 0; j < count; ++j) {
      Tile& tile = block.tiles.emplace_back(task.first_row + j * kGroupRows, task.last_row);
      tile.rows = rows_of(tile);
      Probes& probes = block.probes[j / kGroupRows];
      for (int axis = 0; axis < tree_.dimensions(); ++axis) {
        probes.low[axis].lane[j % kGroupRows] = least(tile.rows.coordinates[axis]);
        probes.high[axis].lane[j % kGroupRows] = greatest(tile.rows.coordinates[axis]);
      }
      probes.factor.lane[j % kGroupRows] = greatest(tile.rows.factor);

      // Any columns would do for a start, and near ones keep the first walk short.
      const std::vector<Index>& candidates = problem_.candidates();
      const Index near =
          *std::lower_bound(candidates.begin(), candidates.end() - 1, tile.first_row);
      const Index first = tree_.position_of(near) / kGroupRows * kGroupRows;
      for (Index k = first; k < first + kGroupRows && tree_.point_at(k) >= 0; ++k) {
        tile.track(k, tree_.point_at(k), {}, history_);
      }
      block.pages.add(first);
    }
  }

  TileRows rows_of(const Tile& tile) const {
    TileRows rows = {};
    rows.first_row = tile.first_row;
    const double slope = problem_.similarity().coordinates().slope;
    for (int lane = 0; lane < kGroupRows; ++lane) {
      rows.mass += rows.factor.lane[lane] = -slope * problem_.weights()[tile.row(lane)];
    }
    for (int axis = 0; axis < tree_.dimensions(); ++axis) {
      double* const values = rows.coordinates[axis].lane;
      for (int lane = 0; lane < kGroupRows; ++lane) {
        values[lane] = tree_.coordinate(tile.row(lane), axis);
        rows.centroid[axis] += rows.factor.lane[lane] / rows.mass * (values[lane] - values[0]);
      }
      for (int lane = 0; lane < kGroupRows; ++lane) {
        const double difference = (values[lane] - values[0]) - rows.centroid[axis];
        rows.spread.lane[lane] += difference * difference;
      }
    }
    for (int lane = 0; lane < kGroupRows; ++lane) {
      rows.at_centroid += rows.factor.lane[lane] * rows.spread.lane[lane];
      rows.spread.lane[lane] = std::sqrt(rows.spread.lane[lane]);
    }
    return rows;
  }

  /// Beyond this squared distance, no row's similarity reaches its `levels + shift`.
  static double radius(const TileRows& rows, const Lanes& levels, double shift) {
    double widest = 0;
    for (int lane = 0; lane < kGroupRows; ++lane) {
      const double level = levels.lane[lane] + shift - 0x1p-48 * std::abs(shift);
      widest = std::max(widest, level / rows.factor.lane[lane]);
    }
    return kSlack * widest;
  }

  void find_offers(const Batch& batch, const Task& task) const {
    Probes& probes = batch.probes;
    Workspace& space = batch.space;
    probes.radius = same_lanes(-1);
    for (int j = 0; j < batch.size; ++j) {
      Tile& tile = batch.tiles[j];
      GroupOffers& offers = space.offers[j];
      if (terms_.rescale != 1) {
        rescale(tile.tracked, terms_.rescale);
        rescale(tile.former_shortfalls, terms_.rescale);
      }
      open_offers(tile, problem_, task.input, history_.present(), offers);
      kernels_.tracked_offers(tile.view(), tree_.view, terms_, offers);
      // Finite, so that it keeps out the padding.
      probes.floor.lane[j] = std::max(least(offers.second), std::numeric_limits<double>::lowest());
      probes.radius.lane[j] = radius(tile.rows, offers.second, -terms_.largest_availability);
    }
    const Index walked = kernels_.walk(tree_.view, probes, space.found.data());
    for (int j = 0; j < batch.size; ++j) {
      Tile& tile = batch.tiles[j];
      GroupOffers& offers = space.offers[j];
      const Index count = kernels_.find_challengers(tile.view(), tree_.view,
                                                    {&probes, j, space.found.data(), walked},
                                                    offers, space.positions.data());
      for (Index position : Indices(space.positions.data(), count)) {
        Lanes similarity;
        if (!kernels_.challenges(tile.rows, tree_.view, position, offers, similarity)) continue;
        tile.track(position, tree_.point_at(position), similarity, history_);
        kernels_.admit(tile.view(), tree_.view, terms_.decay, offers);
        batch.pages.add(position);
      }
      close_offers(tile, offers, task.input, task.output,
                   [&](Index position) { return tree_.point_at(position); });
    }
  }

  void extend_reach(const Batch& batch) const {
    Probes& probes = batch.probes;
    probes.radius = same_lanes(-1);
    probes.floor = same_lanes(-kInfinity);
    for (int j = 0; j < batch.size; ++j) {
      Tile& tile = batch.tiles[j];
      const Lanes& mean_best = tile.mean_best.now;
      bool falls_short = false;
      for (int lane = 0; lane < kGroupRows; ++lane) {
        falls_short |= terms_.gain * tile.reach.lane[lane] > mean_best.lane[lane];
      }
      if (!falls_short) continue;
      for (int lane = 0; lane < kGroupRows; ++lane) {
        const double needed = mean_best.lane[lane] / terms_.gain;
        tile.reach.lane[lane] = needed < 0 ? kReachMargin * needed : needed / 2;
      }
      probes.radius.lane[j] = radius(tile.rows, tile.reach, 0);
    }
    if (greatest(probes.radius) < 0) return;
    const Index walked = kernels_.walk(tree_.view, probes, batch.space.found.data());
    for (int j = 0; j < batch.size; ++j) {
      if (probes.radius.lane[j] < 0) continue;
      Tile& tile = batch.tiles[j];
      Index* const reached = batch.space.positions.data();
      const Index count =
          kernels_.find_reached(tile.rows, tile.reach, tree_.view,
                                {&probes, j, batch.space.found.data(), walked}, reached);
      tile.reached = std::vector<Index>(reached, reached + count);
      for (Index page : tile.reached) batch.pages.add(page * kGroupRows);
    }
  }

  void add_support(Tile& tile, const GroupOffers& offers, Workspace& space) const {
    double* const support = space.by_position.data();
    kernels_.add_plain_support(tile.view(), tree_.view, terms_.gain, tile.reached.data(),
                               static_cast<Index>(tile.reached.size()), space.positions.data(),
                               support);
    kernels_.add_bonus_support(tile.view(), tile.former_view(history_), tree_.view, terms_, offers,
                               support);
  }

  void end_epoch(Tile& tile, const GroupOffers& offers) const {
    Lanes unused;
    tile.end_epoch(history_, [&](Index position) {
      return kernels_.challenges(tile.rows, tree_.view, position, offers, unused);
    });
    // The next iteration then finds its pages anew, in case it needs fewer.
    tile.reach = same_lanes(kInfinity);
  }

  void report_support(const PageSet& pages, Workspace& space, BlockSupport& support) const {
    pages.move_out(space.by_position, space.positioned);
    const double* value = space.positioned.values.data();
    for (Index page : space.positioned.pages) {
      for (Index point : tree_.view.points[page].lane) {
        if (point >= 0) {
          space.by_point[point] = *value;
          space.point_pages.add(point);
        }
        ++value;
      }
    }
    space.point_pages.move_out(space.by_point, support);
    space.point_pages.clear();
  }

  PageTree tree_;
  const TileKernels& kernels_;
  std::vector<Block> blocks_;
  std::vector<Workspace> workspaces_;
};

}  // namespace

std::unique_ptr<RowPass> tile_rows(const Problem& problem, Blocks blocks) {
  return std::make_unique<TiledRows>(problem, blocks);
}

}  // namespace affinityprop
