// The pruned engine for points in few dimensions. kernels/tile_data.hpp explains the storage.
//
// A tile needs no list. Its offers come from the few columns that it tracks, and a walk of the page
// tree shows whether any other challenges them. Its support goes to the pages within reach.

#include "base/platform.hpp"
#include "messages/pruned.hpp"
#include "messages/support.hpp"
#include "messages/tiles/page_tree.hpp"
#include "messages/tiles/past_windows.hpp"
#include "messages/tiles/tile_group.hpp"

namespace affinityprop {
namespace {

/// A reach is set this much wider than needed, so that it lasts a while.
constexpr double kReachMargin = 1.03;
/// Widens a radius past the rounding of the terms that it comes from.
constexpr double kSlack = 1 + 1e-9;

/// Tiles that walk the tree together.
struct Party {
  Probes probes;
  int size;
  TileGroup tiles[kGroupRows];
};

struct alignas(64) Block {
  std::vector<Party> parties;
  /// By position: the pages that its tiles have reached or tracked.
  PageSet pages;
};

struct alignas(64) Workspace {
  Workspace(Index pages, Index n)
      : found(pages + 1),
        positions(pages * kGroupRows + kFoundPadding),
        stored_at(pages, -1),
        by_position(pages * kGroupRows),
        by_point(padded(n)),
        point_pages(n) {}

  GroupOffers offers[kGroupRows] = {};
  std::vector<FoundPage> found;
  std::vector<Index> positions, stored_at;
  std::vector<Lanes*> shortfalls;
  std::vector<Lanes> fresh_shortfalls;
  /// The block's support, and the pages of points that have any.
  std::vector<double> by_position, by_point;
  PageSet point_pages;
  BlockSupport harvested;
};

class TiledRows final : public PrunedRows {
 public:
  TiledRows(const Problem& problem, Index first_block, Index last_block)
      : PrunedRows(problem, first_block, last_block, sizeof(Party) / kGroupRows / kGroupRows),
        tree_(problem_),
        past_(problem.runtime()),
        kernels_(message_kernels().tiles[tree_.dimensions() - kLeastTileDimensions]),
        workspaces_(problem.runtime().threads(), {tree_.page_count(), problem.size()}) {
    for (Index b = first_block; b < last_block; ++b)
      blocks_.push_back({{}, PageSet(tree_.page_count() * kGroupRows)});
  }

 private:
  void advance(const RowInput&) override {
    tree_.advance(terms_);
    past_.advance(window_, tree_, terms_.decay, rescale_);
  }

  void iterate(const Task& task) override {
    auto& [parties, pages] = blocks_[task.block];
    if (parties.empty()) start(parties, pages, task.first_row, task.last_row);
    Workspace& space = workspaces_[task.thread];
    std::size_t bytes = 0;
    for (Party& party : parties) {
      for (int lane = 0; rescale_ != 1 && lane < party.size; ++lane)
        party.tiles[lane].rescale(rescale_);
      find_offers(party, task.input, pages, space);
      for (int lane = 0; lane < party.size; ++lane) {
        choose(party.tiles[lane], space.offers[lane], task);
      }
      extend_reach(party, pages, space);
      const Party* const next = &party + 1;
      const auto ahead = &parties.back() - &party;
      for (int lane = 0; lane < party.size; ++lane) {
        if (ahead > 1)
          prefetch_head(next[1].tiles[lane], next[1].tiles[lane].rows.mean_best, window_);
        if (ahead > 0) prefetch_tile(next->tiles[lane]);
        add_support(party.tiles[lane], space.offers[lane], space);
        bytes += party.tiles[lane].bytes();
      }
    }
    harvest(pages, space, task.support);
    account(task, bytes);
  }

  AFFINITYPROP_INLINE static void prefetch_tile(const TileGroup& tile) {
    prefetch(tile.tracked.data(), tile.tracked.size());
    prefetch(tile.positions.data(), tile.tracked.size());
    prefetch(tile.active.data(), tile.active.size());
    prefetch(tile.resting_bonuses.data(), tile.resting.size());
    prefetch(tile.resting.data(), tile.resting.size());
  }

  void start(std::vector<Party>& parties, PageSet& pages, Index first_row, Index last_row) const {
    parties.resize((last_row - first_row - 1) / (kGroupRows * kGroupRows) + 1);
    for (Party& party : parties) {
      for (; party.size < kGroupRows && first_row < last_row; first_row += kGroupRows) {
        place(party, party.size, first_row, std::min(kGroupRows, last_row - first_row));
        pages.add(party.tiles[party.size++].positions[0]);
      }
    }
  }

  void place(Party& party, int slot, Index first_row, Index size) const {
    TileGroup& tile = party.tiles[slot];
    TileRows& rows = tile.rows;
    tile.size = size;
    rows.first_row = first_row;
    rows.mean_best.now = first_mean_best(size);
    rows.reach = same_lanes(kInfinity);
    const double slope = problem_.similarity().coordinates().slope;
    for (int lane = 0; lane < kGroupRows; ++lane) {
      const Index i = first_row + std::min(lane, size - 1);
      rows.factor.lane[lane] = -slope * problem_.weights()[i];
      for (int axis = 0; axis < tree_.dimensions(); ++axis) {
        rows.coordinates[axis].lane[lane] = tree_.coordinate(i, axis);
      }
    }
    for (int axis = 0; axis < tree_.dimensions(); ++axis) {
      party.probes.low[axis].lane[slot] = least(rows.coordinates[axis]);
      party.probes.high[axis].lane[slot] = greatest(rows.coordinates[axis]);
    }
    party.probes.factor.lane[slot] = greatest(rows.factor);

    // Any columns would do for a start, and near ones keep the first walk short.
    const std::vector<Index>& candidates = problem_.candidates();
    const Index near = *std::lower_bound(candidates.begin(), candidates.end() - 1, first_row);
    const Index first = tree_.position_of(near) / kGroupRows * kGroupRows;
    for (Index k = first; k < first + kGroupRows && tree_.point_at(k) >= 0; ++k) {
      tile.track(k, tree_.point_at(k));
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

  void find_offers(Party& party, const RowInput& input, PageSet& pages, Workspace& space) const {
    Probes& probes = party.probes;
    probes.radius = same_lanes(-1);
    for (int lane = 0; lane < party.size; ++lane) {
      TileGroup& tile = party.tiles[lane];
      GroupOffers& offers = space.offers[lane];
      message_kernels().groups.open(input.own_offer + tile.rows.first_row, tile.size, window_,
                                    tile.rows.mean_best, offers);
      kernels_.tracked_offers(tile.view(), tree_.view, terms_, offers);
      // Finite, so that it keeps out the padding.
      probes.floor.lane[lane] = std::max(least(offers.second), -kLargestDouble);
      probes.radius.lane[lane] = radius(tile.rows, offers.second, -terms_.largest_availability);
    }
    const Index walked = kernels_.walk(tree_.view, probes, space.found.data());
    for (int lane = 0; lane < party.size; ++lane) {
      TileGroup& tile = party.tiles[lane];
      GroupOffers& offers = space.offers[lane];
      const Index count = kernels_.find_challengers(tile.view(), tree_.view,
                                                    {&probes, lane, space.found.data(), walked},
                                                    offers, space.positions.data());
      for (Index position : Indices(space.positions.data(), count)) {
        if (!kernels_.challenges(tile.rows, tree_.view, position, offers)) continue;
        if (!tile.track(position, tree_.point_at(position))) replay_skipped(tile, position);
        pages.add(position);
        kernels_.admit(tile.view(), tree_.view, window_, terms_, offers);
      }
      if (window_.steps == kWindow) end_window(tile, space);
    }
  }

  /// Takes the last tracked column through the earlier windows that its page has skipped.
  void replay_skipped(TileGroup& tile, Index position) const {
    for (const SkippedWindow& skipped : tile.skipped) {
      if (skipped.number < past_.first()) continue;
      kernels_.replay_column(tile.rows, tree_.view, position, past_.terms(skipped.number),
                             skipped.mean_best->data(), past_.surplus(skipped.number, position),
                             tile.tracked.back().shortfall);
    }
  }

  /// Where the active pages would take more memory than all past M could, they skip this window
  /// and the later ones. That keeps memory linear in n, however large the clusters are.
  void end_window(TileGroup& tile, Workspace& space) const {
    tile.forget_before(past_.first());
    if (!tile.skipped.empty() ||
        tile.active.size() * kGroupRows > kWindow * PastWindows::most_kept(terms_.damping)) {
      tile.skip(past_.last());
    } else {
      catch_up(tile, space);
    }
    kernels_.catch_up_resting(tile.rows, tree_.view, window_, tile.resting_view());
    tile.rows.reach = same_lanes(kInfinity);
    tile.active.clear();
  }

  /// A page needs no storage while its columns' surpluses cover their responsibilities, as they do
  /// when the opening transient takes the reach far out.
  void catch_up(TileGroup& tile, Workspace& space) const {
    std::vector<Index>& stored_at = space.stored_at;
    for (std::size_t j = 0; j < tile.stored.size(); ++j) stored_at[tile.stored[j]] = Index(j);
    space.fresh_shortfalls.resize(
        std::max(space.fresh_shortfalls.size(), tile.active.size() * kGroupRows));
    Lanes* fresh = space.fresh_shortfalls.data();
    space.shortfalls.clear();
    for (Index page : tile.active) {
      const Index j = stored_at[page];
      space.shortfalls.push_back(j >= 0 ? &tile.shortfalls[j * kGroupRows]
                                        : std::exchange(fresh, fresh + kGroupRows));
      if (j >= 0) prefetch(space.shortfalls.back(), kGroupRows);
    }
    kernels_.catch_up(tile.rows, tree_.view, window_, tile.active.data(),
                      static_cast<Index>(tile.active.size()), space.shortfalls.data());

    std::size_t added = 0;
    for (std::size_t j = 0; j < tile.active.size(); ++j) {
      if (stored_at[tile.active[j]] >= 0 || is_zero(space.shortfalls[j])) continue;
      space.shortfalls[added++] = space.shortfalls[j];
      tile.stored.push_back(tile.active[j]);
    }
    tile.shortfalls.reserve(tile.stored.size() * kGroupRows);
    for (std::size_t j = 0; j < added; ++j) {
      tile.shortfalls.insert(tile.shortfalls.end(), space.shortfalls[j],
                             space.shortfalls[j] + kGroupRows);
      std::fill_n(space.shortfalls[j], kGroupRows, Lanes{});
    }
    for (Index page : tile.stored) stored_at[page] = -1;
  }

  static bool is_zero(const Lanes* page) {
    return std::all_of(page, page + kGroupRows,
                       [](const Lanes& column) { return least(column) == 0; });
  }

  void choose(TileGroup& tile, GroupOffers& offers, const Task& task) const {
    const Index first_row = tile.rows.first_row;
    message_kernels().groups.choose(offers, tile.size, task.input.damping,
                                    task.input.sole_option_lead, tile.rows.mean_best.now,
                                    &task.output.rival[first_row]);
    for (int lane = 0; lane < tile.size; ++lane) {
      const auto position = static_cast<Index>(offers.column.lane[lane]);
      task.output.choice[first_row + lane] =
          position == kSelf ? first_row + lane : tree_.point_at(position);
    }
  }

  /// Activates the pages in which a responsibility may now be positive.
  void extend_reach(Party& party, PageSet& pages, Workspace& space) const {
    Probes& probes = party.probes;
    probes.radius = same_lanes(-1);
    probes.floor = same_lanes(-kInfinity);
    bool any = false;
    for (int slot = 0; slot < party.size; ++slot) {
      TileRows& rows = party.tiles[slot].rows;
      bool falls_short = false;
      for (int lane = 0; lane < kGroupRows; ++lane) {
        falls_short |= terms_.gain * rows.reach.lane[lane] > rows.mean_best.now.lane[lane];
      }
      if (!falls_short) continue;
      for (int lane = 0; lane < kGroupRows; ++lane) {
        const double needed = rows.mean_best.now.lane[lane] / terms_.gain;
        rows.reach.lane[lane] =
            std::min(rows.reach.lane[lane], needed < 0 ? kReachMargin * needed : needed / 2);
      }
      probes.radius.lane[slot] = radius(rows, rows.reach, 0);
      any = true;
    }
    if (!any) return;
    const Index walked = kernels_.walk(tree_.view, probes, space.found.data());
    for (int slot = 0; slot < party.size; ++slot) {
      if (probes.radius.lane[slot] < 0) continue;
      TileGroup& tile = party.tiles[slot];
      Index* const reached = space.positions.data();
      const Findings found = {&probes, slot, space.found.data(), walked};
      tile.active.assign(reached,
                         reached + kernels_.find_reached(tile.rows, tree_.view, found, reached));
      for (Index page : tile.active) pages.add(page * kGroupRows);
    }
  }

  void add_support(TileGroup& tile, const GroupOffers& offers, Workspace& space) const {
    kernels_.add_support(tile.view(), tree_.view, terms_, offers, tile.active.data(),
                         static_cast<Index>(tile.active.size()), space.by_position.data());
    const double fade = window_.fade[std::max(window_.steps - 1, 0)] * terms_.damping;
    kernels_.add_resting_support(tile.rows, tree_.view, tile.resting_view(), terms_.gain, fade,
                                 space.by_position.data());
    if (window_.steps % kWindow != 0) return;
    tile.begin_window(fade, [&](Index position) {
      return kernels_.challenges(tile.rows, tree_.view, position, offers);
    });
  }

  void harvest(const PageSet& pages, Workspace& space, BlockSupport& support) const {
    pages.harvest(space.by_position, space.harvested);
    const double* value = space.harvested.values.data();
    for (Index page : space.harvested.pages) {
      for (Index point : tree_.view.points[page].lane) {
        if (point >= 0) {
          space.by_point[point] = *value;
          space.point_pages.add(point);
        }
        ++value;
      }
    }
    space.point_pages.harvest(space.by_point, support);
    space.point_pages.clear();
  }

  static constexpr double kLargestDouble = std::numeric_limits<double>::max();
  static_assert(BlockSupport::kPage == kGroupRows);

  PageTree tree_;
  PastWindows past_;
  const TileKernels& kernels_;
  std::vector<Block> blocks_;
  std::vector<Workspace> workspaces_;
};

/// In a locality order, a point is nearly always closer to the next than to one far down the line.
bool is_numbered_for_locality(const Similarity& similarity) {
  const Index n = similarity.size(), step = n / 500 + 1;
  Index local = 0, tried = 0;
  for (Index i = 0; i < n; i += step, ++tried) {
    const Index others[] = {(i + 1) % n, (i + 48) % n};
    double values[2];
    similarity.block({&i, 1}, {others, 2}, values);
    local += values[0] >= values[1];
  }
  return local > 0.8 * tried;
}

}  // namespace

bool suits_tiles(const Problem& problem) {
  const Similarity::Coordinates points = problem.similarity().coordinates();
  return points.values && points.dimensions <= kMostTileDimensions &&
         is_numbered_for_locality(problem.similarity());
}

std::unique_ptr<RowPass> tile_rows(const Problem& problem, Index first_block, Index last_block) {
  return std::make_unique<TiledRows>(problem, first_block, last_block);
}

}  // namespace affinityprop
