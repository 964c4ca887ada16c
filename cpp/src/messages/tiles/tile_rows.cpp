// The pruned engine for squared distances in up to three dimensions. It stores no similarity and no
// list. One iteration, for each tile:
//
//   1. Update the tracked columns' shortfalls, which gives each row's top two offers so far.
//   2. Walk the page tree for columns that challenge those. Track them, replayed from the past.
//   3. Update M. If a row's disc has left its leeway, walk the tree for new shares.
//   4. Add the shares' plain responsibilities to the support, and then the bonuses.
//   5. At the end of an epoch, put M on record, and let go of the columns that no longer challenge.
//
// Batches of eight tiles walk the tree together.

#include <cstring>

#include "messages/support.hpp"
#include "messages/tiles/page_tree.hpp"
#include "messages/tiles/tile.hpp"

namespace affinityprop {
namespace {

/// Widens a radius past the rounding of the terms that it comes from.
constexpr double kSlack = 1 + 1e-9;

struct BatchState {
  BatchRows rows = {};
  /// At first only discs of no size fit, and they have no shares.
  Leeway leeway = {};
  std::vector<Share> shares;
};

struct alignas(64) Block {
  std::vector<Tile> tiles;
  std::vector<BatchState> batches;
};

struct alignas(64) Workspace {
  Workspace(Index pages, Index n)
      : queue(2 * pages + 1),
        found(2 * pages + 1),
        shares(2 * pages),
        by_position(pages * kGroupRows),
        by_point(padded(n)),
        position_pages(pages * kGroupRows),
        point_pages(n) {}

  Walk walk() { return {queue.data(), found.data()}; }
  PageSums support() { return {by_position.data(), position_pages.words()}; }

  GroupOffers offers[kGroupRows] = {};
  std::vector<Visit> queue, found;
  std::vector<Share> shares;
  /// The block's support, and the pages that have any.
  std::vector<double> by_position, by_point;
  PageSet position_pages, point_pages;
  BlockSupport positioned;
};

struct Batch {
  Tile* tiles;
  int size;
  BatchState& state;
  Workspace& space;
};

class TiledRows final : public PrunedRows {
 public:
  TiledRows(const Problem& problem, Blocks blocks)
      : PrunedRows(problem, blocks, sizeof(Tile) / kGroupRows + sizeof(BatchState) / kBatchRows,
                   /*keeps_past=*/true),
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
                           block.batches[first / kGroupRows], space};
      find_offers(batch, task);
      add_plain_support(batch);
      bytes += batch.state.shares.capacity() * sizeof(Share);
      for (int j = 0; j < batch.size; ++j) {
        const std::size_t next = first + j + kGroupRows;
        if (next + kGroupRows < count) {
          prefetch_group(block.tiles[next + kGroupRows], history_.present());
        }
        if (next < count) prefetch_entries(block.tiles[next]);
        Tile& tile = batch.tiles[j];
        kernels_.add_bonus_support(tile.view(), tile.former_view(history_), tree_.view, terms_,
                                   space.offers[j], space.support());
        tidy(tile, space.offers[j]);
        bytes += tile.bytes();
      }
    }
    report_support(space, task.support);
    return bytes;
  }

  AFFINITYPROP_INLINE static void prefetch_entries(const Tile& tile) {
    prefetch(tile.tracked.data(), tile.tracked.size());
    prefetch(tile.positions.data(), tile.tracked.size());
    prefetch(tile.former_bonuses.data(), tile.former.size());
    prefetch(tile.former.data(), tile.former.size());
  }

  void start(Block& block, const Task& task) const {
    const Index count = (task.last_row - task.first_row - 1) / kGroupRows + 1;
    block.batches.resize((count - 1) / kGroupRows + 1);
    block.tiles.reserve(count);
    for (Index j = 0; j < count; ++j) {
      Tile& tile = block.tiles.emplace_back(task.first_row + j * kGroupRows, task.last_row);
      describe(tile, block.batches[j / kGroupRows].rows, j % kGroupRows);

      // Any columns would do for a start, and near ones keep the first walk short.
      const std::vector<Index>& candidates = problem_.candidates();
      const Index near =
          *std::lower_bound(candidates.begin(), candidates.end() - 1, tile.first_row);
      const Index first = tree_.position_of(near) / kGroupRows * kGroupRows;
      for (Index k = first; k < first + kGroupRows && tree_.point_at(k) >= 0; ++k) {
        tile.track(k, tree_.point_at(k), {}, history_);
      }
    }
  }

  /// Fills in a tile's rows, and its place in its batch.
  void describe(Tile& tile, BatchRows& batch, int place) const {
    Lanes& factor = tile.rows.factor;
    const double slope = problem_.similarity().coordinates().slope;
    for (int lane = 0; lane < kGroupRows; ++lane) {
      factor.lane[lane] = -slope * problem_.weights()[tile.row(lane)];
    }
    batch.largest_factor.lane[place] = greatest(factor);
    for (int axis = 0; axis < tree_.dimensions(); ++axis) {
      Lanes& values = tile.rows.coordinates[axis];
      for (int lane = 0; lane < kGroupRows; ++lane) {
        values.lane[lane] = tree_.coordinate(tile.row(lane), axis);
      }
      batch.low[axis].lane[place] = least(values);
      batch.high[axis].lane[place] = greatest(values);
    }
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
    Workspace& space = batch.space;
    Probes probes = {same_lanes(-1), {}};
    for (int j = 0; j < batch.size; ++j) {
      Tile& tile = batch.tiles[j];
      GroupOffers& offers = space.offers[j];
      if (terms_.rescale != 1) {
        rescale(tile.tracked, terms_.rescale);
        rescale(tile.former_shortfalls, terms_.rescale);
      }
      open_offers(tile, problem_, task.input, history_.present(), offers);
      kernels_.tracked_offers(tile.view(), tree_.view, terms_, offers);
      probes.floor.lane[j] = least(offers.second);
      probes.radius.lane[j] = radius(tile.rows, offers.second, -terms_.largest_availability);
    }
    const Index walked = kernels_.find_pages(batch.state.rows, tree_.view, probes, space.walk());
    for (int j = 0; j < batch.size; ++j) {
      Tile& tile = batch.tiles[j];
      GroupOffers& offers = space.offers[j];
      Findings found = {&batch.state.rows,           j, space.found.data(),
                        space.found.data() + walked, 0, 0};
      Lanes similarity;
      for (Index position; (position = kernels_.next_challenger(tile.view(), tree_.view, found,
                                                                offers, similarity)) >= 0;) {
        tile.track(position, tree_.point_at(position), similarity, history_);
        kernels_.admit(tile.view(), tree_.view, terms_.decay, offers);
      }
      close_offers(tile, offers, task.input, task.output,
                   [&](Index position) { return tree_.point_at(position); });
    }
  }

  void add_plain_support(const Batch& batch) const {
    Discs discs;
    for (int j = 0; j < kGroupRows; ++j) {
      const Tile& tile = batch.tiles[std::min(j, batch.size - 1)];
      const auto copy = [j](const Lanes& lanes, double* rows) {
        std::memcpy(rows + j * kGroupRows, &lanes, sizeof lanes);
      };
      for (int axis = 0; axis < tree_.dimensions(); ++axis) {
        copy(tile.rows.coordinates[axis], discs.centres[axis]);
      }
      copy(tile.rows.factor, discs.factor);
      copy(j < batch.size ? tile.mean_best.now : same_lanes(kInfinity), discs.mean_best);
    }
    auto& [rows, leeway, shares] = batch.state;
    if (!kernels_.fits(discs, terms_.gain, leeway)) {
      Share* const found = batch.space.shares.data();
      const Index count = kernels_.find_shares(rows, discs, tree_.view, terms_.gain,
                                               batch.space.walk(), leeway, found);
      if (shares.capacity() > 2u * count) shares = std::vector<Share>();
      shares.assign(found, found + count);
    }
    kernels_.add_plain_support(discs, shares.data(), static_cast<Index>(shares.size()), tree_.view,
                               terms_.gain, batch.space.support());
    // The kernel took each row for a supporter of its own column, at a similarity of 0.
    for (const Tile& tile : Span<const Tile>(batch.tiles, batch.size)) {
      for (int lane = 0; lane < tile.size; ++lane) {
        const Index own = tree_.position_of(tile.first_row + lane);
        if (own >= 0) batch.space.by_position[own] += std::min(tile.mean_best.now.lane[lane], 0.0);
      }
    }
  }

  void tidy(Tile& tile, const GroupOffers& offers) const {
    if (history_.ends_epoch()) tile.end_epoch(history_);
    if (!history_.ends_epoch() && !tile.is_crowded()) return;
    Lanes unused;
    tile.let_go(history_, [&](Index position) {
      return kernels_.challenges(tile.rows, tree_.view, position, offers, unused);
    });
  }

  void report_support(Workspace& space, BlockSupport& support) const {
    space.position_pages.move_out(space.by_position, space.positioned);
    space.position_pages.clear();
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
