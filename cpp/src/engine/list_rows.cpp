// The pruned engine for any similarity: each row follows its own list.
//
// In a stormy iteration a row looks through its list, and searches outside it, for entries that
// challenge its top two. In calm ones it *watches*: it tracks the few columns whose ceilings bring
// them above a floor just under its second offer, and then needs to look nowhere else.

#include "engine/ceilings.hpp"
#include "engine/list_group.hpp"
#include "engine/support.hpp"

namespace affinityprop {
namespace {

/// How far the floor is below the second offer, as a share of that offer's distance from the top.
constexpr double kWatchMargin = 0.07;
/// A longer watch would slow the row's whole group.
constexpr std::size_t kLongestWatch = 24;
/// Enough to fill the batches of a search.
constexpr std::size_t kGroupsAtOnce = 64;

ListView view_of(const Neighbors::List& list) {
  return {list.columns.data(), list.similarities.data(), static_cast<Index>(list.columns.size())};
}

/// A listed entry whose responsibility has been positive in this window. Copied out of the lists,
/// these make one short stream for a block.
struct ActiveEntry {
  double similarity;
  Index column;
  /// Counted from the block's first.
  Index row;
};

struct alignas(64) Block {
  std::vector<ListGroup> groups;
  std::vector<ActiveEntry> active;
  /// The pages of the active and the tracked columns.
  PageSet pages;
  std::size_t shortfall_bytes = 0;
  /// How many rows had to look beyond their tracked entries in the last iteration.
  Index unsure = 0;
};

/// The columns that one row tracks. In a tight clump that may be all of them.
class Marks {
 public:
  explicit Marks(Index n) : stamps_(n) {}

  void reset(const ListGroup& group, int lane) {
    ++stamp_;
    for (Index j = 0; j < group.tracked_count.lane[lane]; ++j) {
      stamps_[group.tracked[j].column.lane[lane]] = stamp_;
    }
  }
  bool has(Index column) const { return stamps_[column] == stamp_; }

 private:
  std::vector<std::uint64_t> stamps_;
  std::uint64_t stamp_ = 0;
};

struct alignas(64) Workspace {
  explicit Workspace(Index n) : support(padded(n)), mean_best(rows_per_block(n)), tracked(n) {}

  GroupOffers offers[kGroupsAtOnce] = {};
  std::vector<double> support, mean_best;
  Marks tracked;
  std::vector<Lanes> added;
  std::vector<Index> places;
  std::vector<Query> queries;
  std::vector<Neighbors::Request> requests;
};

/// Consecutive groups on their way through an iteration.
struct Batch {
  std::pair<std::size_t, int> locate(Index row) const {
    return {(row - groups->first_row) / kGroupRows, (row - groups->first_row) % kGroupRows};
  }

  ListGroup* groups;
  std::size_t size;
  Block& block;
  Workspace& space;
};

class ListRows final : public PrunedRows {
 public:
  ListRows(const Problem& problem, std::shared_ptr<Neighbors> neighbors, Index first_block,
           Index last_block)
      : PrunedRows(problem, first_block, last_block, sizeof(ListGroup) / kGroupRows),
        neighbors_(std::move(neighbors)),
        lists_(*neighbors_),
        kernels_(kernels().groups),
        ceilings_(problem_),
        outside_(problem.similarity().search(problem.candidates(), problem.runtime())),
        blocks_(last_block - first_block, Block{{}, {}, PageSet(problem.size())}),
        workspaces_(problem.runtime().threads(), Workspace(problem.size())) {}

 private:
  void advance(const RowInput& input) override {
    double unsure = 0, rows = 0;
    for (Block& block : blocks_) {
      unsure += std::exchange(block.unsure, 0);
      rows += static_cast<double>(block.groups.size() * kGroupRows);
    }
    ceilings_.advance(input.column_total, terms_, unsure / std::max(rows, 1.0));
    outside_->set_offsets(ceilings_.calm ? ceilings_.levels.data() : terms_.availability);
  }

  std::size_t iterate(const Task& task) override {
    Block& block = blocks_[task.block];
    Workspace& space = workspaces_[task.thread];
    if (block.groups.empty()) start(block, task, space);
    if (rescale_ != 1) {
      for (ListGroup& group : block.groups) group.rescale(rescale_);
    }
    const bool ends_window = window_.steps == kWindow;
    if (ends_window) block.active.clear();
    std::size_t bytes = 0;
    for (std::size_t first = 0; first < block.groups.size(); first += kGroupsAtOnce) {
      const Batch batch = {&block.groups[first],
                           std::min(kGroupsAtOnce, block.groups.size() - first), block, space};
      if (ceilings_.raised) tell_of_raised(batch);
      find_offers(batch, task.input);
      choose(batch, task);
      for (std::size_t g = 0; g < batch.size; ++g) {
        ListGroup& group = batch.groups[g];
        if (ends_window) {
          if (g + 1 < batch.size) prefetch_window((&group)[1]);
          catch_up(group, space.offers[g], block);
        }
        activate(group, block, space);
        add_bonus_support(group, space.offers[g], space);
        bytes += group.tracked.capacity() * sizeof(TrackedSlot);
      }
    }
    add_plain_support(block.active, space.mean_best.data(), space.support.data());
    block.pages.harvest(space.support, task.support);
    return bytes + block.shortfall_bytes + block.active.capacity() * sizeof(ActiveEntry);
  }

  /// A row's first top two are among its own offer and the first two of its list.
  void start(Block& block, const Task& task, Workspace& space) {
    space.requests.clear();
    for (Index i = task.first_row; i < task.last_row; ++i) {
      if (lists_[i].threshold == kInfinity) space.requests.push_back({i, kInfinity});
    }
    lists_.grow(space.requests);
    block.groups.reserve((task.last_row - task.first_row - 1) / kGroupRows + 1);
    for (Index row = task.first_row; row < task.last_row; row += kGroupRows) {
      ListGroup& group = block.groups.emplace_back(row, std::min(kGroupRows, task.last_row - row));
      for (int lane = 0; lane < group.size; ++lane) {
        const ListView list = view_of(lists_[row + lane]);
        group.top.lane[lane] = group.next_similarity.lane[lane] =
            list.length ? list.similarities[0] : lists_[row + lane].threshold;
        for (Index j = 0; j < std::min(2, list.length); ++j) {
          group.track(lane, {list.columns[j], list.similarities[j]}, 0);
          block.pages.add(list.columns[j]);
        }
      }
    }
  }

  [[gnu::always_inline]] void prefetch_list(Index row, std::size_t length) const {
    const Neighbors::List& list = lists_[row];
    length = std::min(length, list.columns.size());
    prefetch(list.similarities.data(), length);
    prefetch(list.columns.data(), length);
  }

  [[gnu::always_inline]] void prefetch_window(const ListGroup& group) const {
    prefetch(group.mean_best.past, kWindow);
    for (int lane = 0; lane < group.size; ++lane) {
      prefetch_list(group.first_row + lane, group.active.lane[lane] + 1);
      prefetch(group.shortfalls[lane].data(), group.shortfalls[lane].size());
    }
  }

  /// Ends the watch of each row that a raised ceiling brings a column near.
  void tell_of_raised(const Batch& batch) const {
    std::vector<Query>& queries = batch.space.queries;
    queries.clear();
    for (const ListGroup& group : Span<ListGroup>(batch.groups, batch.size)) {
      for (int lane = 0; lane < group.size; ++lane) {
        const Index i = group.first_row + lane;
        const double floor = group.watch_floor.lane[lane], top = group.top.lane[lane];
        if (ceilings_.highest_raised + top > floor) {
          queries.push_back({i, problem_.weights()[i], floor, top});
        }
      }
    }
    ceilings_.raised->within(queries, [&](std::size_t position, std::vector<Hit>& hits) {
      const auto [g, lane] = batch.locate(queries[position].row);
      if (!hits.empty()) batch.space.tracked.reset(batch.groups[g], lane);
      for (const Hit& hit : hits) {
        if (batch.space.tracked.has(hit.column)) continue;
        batch.groups[g].watch_floor.lane[lane] = kInfinity;
      }
    });
  }

  void find_offers(const Batch& batch, const RowInput& input) {
    Workspace& space = batch.space;
    const double highest = ceilings_.calm ? ceilings_.highest : terms_.largest_availability;
    const Index last_row = batch.groups[batch.size - 1].first_row;
    space.queries.clear();
    for (std::size_t g = 0; g < batch.size; ++g) {
      ListGroup& group = batch.groups[g];
      GroupOffers& offers = space.offers[g];
      if (g + 4 < batch.size) prefetch_head((&group)[4], (&group)[4].mean_best);
      if (g + 2 < batch.size) prefetch((&group)[2].tracked.data(), (&group)[2].tracked.size());
      kernels_.open(input.own_offer + group.first_row, group.size, window_, group.mean_best,
                    offers);
      kernels_.tracked_offers(group.tracked.data(), group.slots(), group.mean_best.now, terms_,
                              offers);
      for (int lane = 0; lane < group.size; ++lane) {
        if (ceilings_.hold && offers.second.lane[lane] >= group.watch_floor.lane[lane]) continue;
        ++batch.block.unsure;
        const Index i = group.first_row + lane;
        if (!ceilings_.hold && i + 3 < last_row) prefetch_list(i + 3, 96);
        const Neighbors::List& list = lists_[i];
        space.tracked.reset(group, lane);
        for (Index j : listed_above(i, terms_.availability, terms_.largest_availability,
                                    offers.second.lane[lane], space)) {
          challenge(batch, g, lane, {list.columns[j], list.similarities[j]}, j);
        }
        const double floor = this->floor(group, lane, offers.second.lane[lane]);
        if (list.threshold + highest > floor) {
          space.queries.push_back({i, problem_.weights()[i], floor, list.threshold});
        } else if (ceilings_.calm) {
          watch(batch, g, lane, {});
        }
      }
    }
    if (space.queries.empty()) return;
    // A list grows once searching outside it has cost as much as growing would.
    const float row_effort = 2 * static_cast<float>(problem_.candidates().size());
    space.requests.clear();
    lists_.unlisted(*outside_, space.queries, [&](std::size_t position, Span<Hit> hits) {
      const Query& query = space.queries[position];
      const auto [g, lane] = batch.locate(query.row);
      float& effort = batch.groups[g].search_effort[lane];
      if ((effort += static_cast<float>(outside_->effort(query))) > row_effort) {
        space.requests.push_back({query.row, kInfinity});
        effort = 0;
      }
      if (!hits.empty()) space.tracked.reset(batch.groups[g], lane);
      for (const Hit& hit : hits) challenge(batch, g, lane, hit, kUnlisted);
      if (ceilings_.calm) watch(batch, g, lane, hits);
    });
    lists_.grow(space.requests);
  }

  Indices listed_above(Index row, const double* offsets, double highest, double floor,
                       Workspace& space) const {
    const ListView list = view_of(lists_[row]);
    const std::size_t room = list.length + kFoundPadding;
    if (space.places.size() < room) space.places.resize(room);
    return {space.places.data(), static_cast<std::size_t>(kernels_.find_listed(
                                     list, offsets, highest, floor, space.places.data()))};
  }

  /// Columns matter if their offset in `outside_` brings them above this.
  double floor(const ListGroup& group, int lane, double second) const {
    if (!ceilings_.calm || second == -kInfinity) return second;
    return second - kWatchMargin * positive_part(group.top.lane[lane] - second);
  }

  /// Returns the entry's shortfall.
  double track(const Batch& batch, std::size_t g, int lane, Hit entry, Index place) const {
    ListGroup& group = batch.groups[g];
    // An unlisted entry has never had a positive responsibility.
    const double shortfall =
        place == kUnlisted ? 0 : group.shortfall_at(lane, place, entry, window_);
    group.track(lane, entry, shortfall);
    batch.block.pages.add(entry.column);
    return shortfall;
  }

  /// Tracks an entry that could be among its row's top two, and merges its offer in.
  void challenge(const Batch& batch, std::size_t g, int lane, Hit entry, Index place) const {
    if (batch.space.tracked.has(entry.column)) return;
    GroupOffers& offers = batch.space.offers[g];
    TopTwo top = {offers.first.lane[lane], offers.second.lane[lane],
                  static_cast<Index>(offers.column.lane[lane])};
    const double availability = terms_.availability[entry.column];
    if (availability + entry.similarity <= top.second) return;
    const double shortfall = track(batch, g, lane, entry, place);
    consider(top, offer(availability, shortfall, terms_.decay, entry.similarity), entry.column);
    offers.first.lane[lane] = top.first;
    offers.second.lane[lane] = top.second;
    offers.column.lane[lane] = top.place;
  }

  /// Tracks exactly the past winners and the columns above the floor, unless those are too many.
  void watch(const Batch& batch, std::size_t g, int lane, Span<Hit> unlisted) const {
    ListGroup& group = batch.groups[g];
    const Index i = group.first_row + lane;
    const double floor = this->floor(group, lane, batch.space.offers[g].second.lane[lane]);
    const auto is_near = [&](Hit entry) {
      return ceilings_.levels[entry.column] + entry.similarity >= floor;
    };
    group.watch_floor.lane[lane] = kInfinity;
    const Indices places =
        listed_above(i, ceilings_.levels.data(), ceilings_.highest, floor, batch.space);
    if (places.size() + std::count_if(unlisted.begin(), unlisted.end(), is_near) > kLongestWatch) {
      return;
    }
    group.untrack(lane, is_near);
    Marks& tracked = batch.space.tracked;
    tracked.reset(group, lane);
    for (Index j : places) {
      const Hit entry = {lists_[i].columns[j], lists_[i].similarities[j]};
      if (!tracked.has(entry.column)) track(batch, g, lane, entry, j);
    }
    for (const Hit& hit : unlisted) {
      if (is_near(hit) && !tracked.has(hit.column)) track(batch, g, lane, hit, kUnlisted);
    }
    group.watch_floor.lane[lane] = floor;
  }

  /// Reports the rows' choices, and grows the lists that a positive responsibility has outgrown.
  void choose(const Batch& batch, const Task& task) {
    std::vector<Neighbors::Request>& requests = batch.space.requests;
    requests.clear();
    for (std::size_t g = 0; g < batch.size; ++g) {
      ListGroup& group = batch.groups[g];
      GroupOffers& offers = batch.space.offers[g];
      kernels_.choose(offers, group.size, task.input.damping, task.input.sole_option_lead,
                      group.mean_best.now, &task.output.rival[group.first_row]);
      for (int lane = 0; lane < group.size; ++lane) {
        const Index i = group.first_row + lane,
                    column = static_cast<Index>(offers.column.lane[lane]);
        task.output.choice[i] = column == kSelf ? i : column;
        const double mean_best = group.mean_best.now.lane[lane];
        if (is_positive(group.next_similarity.lane[lane], mean_best) &&
            is_positive(lists_[i].threshold, mean_best)) {
          const double boundary = mean_best / terms_.gain;
          requests.push_back({i, boundary - 0x1p-50 * std::abs(boundary)});
          group.search_effort[lane] = 0;
        }
      }
    }
    lists_.grow(requests);
  }

  bool is_positive(double similarity, double mean_best) const {
    return plain_responsibility(similarity, terms_.gain, mean_best) > 0;
  }

  /// Ends the window, which leaves no entry active.
  void catch_up(ListGroup& group, const GroupOffers& offers, Block& block) const {
    for (int lane = 0; lane < group.size; ++lane) {
      ListView list = view_of(lists_[group.first_row + lane]);
      if ((list.length = std::exchange(group.active.lane[lane], 0))) {
        std::vector<double>& shortfalls = group.shortfalls[lane];
        const std::size_t size = std::max(padded(list.length - 1), shortfalls.size());
        block.shortfall_bytes += (size - shortfalls.size()) * sizeof(double);
        resize_exactly(shortfalls, size);
        kernels_.catch_up(list, group.mean_best, lane, window_, shortfalls.data());
        group.next_similarity.lane[lane] = list.similarities[0];
      }
      if (ceilings_.calm && group.watch_floor.lane[lane] < kInfinity) continue;
      group.untrack(lane, [&](Hit entry) {
        return terms_.availability[entry.column] + entry.similarity >= offers.second.lane[lane];
      });
    }
  }

  /// Activates the entries whose responsibilities have turned positive.
  void activate(ListGroup& group, Block& block, Workspace& space) const {
    const Index first = group.first_row - block.groups[0].first_row;
    std::copy_n(group.mean_best.now.lane, kGroupRows, &space.mean_best[first]);
    for (int lane = 0; lane < group.size; ++lane) {
      const double mean_best = group.mean_best.now.lane[lane];
      if (!is_positive(group.next_similarity.lane[lane], mean_best)) continue;
      const Neighbors::List& whole = lists_[group.first_row + lane];
      const ListView list = view_of(whole);
      Index j = group.active.lane[lane];
      for (; j < list.length && is_positive(list.similarities[j], mean_best); ++j) {
        block.active.push_back({list.similarities[j], list.columns[j], first + lane});
        block.pages.add(list.columns[j]);
      }
      group.active.lane[lane] = j;
      group.next_similarity.lane[lane] = j < list.length ? list.similarities[j] : whole.threshold;
    }
  }

  /// Row by row, so that the order of a column's terms does not depend on what is tracked.
  void add_bonus_support(ListGroup& group, const GroupOffers& offers, Workspace& space) const {
    std::vector<Lanes>& added = space.added;
    if (added.size() < group.tracked.size()) added.resize(group.tracked.size());
    kernels_.tracked_support(group.tracked.data(), group.slots(), group.mean_best.now, terms_,
                             offers, added.data());
    double* const __restrict support = space.support.data();
    for (int lane = 0; lane < group.size; ++lane) {
      for (Index j = 0; j < group.slots(); ++j) {
        support[group.tracked[j].column.lane[lane]] += added[j].lane[lane];
      }
    }
  }

  void add_plain_support(Span<ActiveEntry> active, const double* mean_best,
                         double* __restrict support) const {
    const double gain = terms_.gain;
    for (const ActiveEntry& entry : active) {
      support[entry.column] +=
          positive_part(plain_responsibility(entry.similarity, gain, mean_best[entry.row]));
    }
  }

  static constexpr Index kUnlisted = -1;

  std::shared_ptr<Neighbors> neighbors_;
  Neighbors& lists_;
  const GroupKernels& kernels_;
  Ceilings ceilings_;
  /// All candidates. The offsets are the ceilings in a calm iteration, and else the availabilities.
  std::unique_ptr<Search> outside_;
  std::vector<Block> blocks_;
  std::vector<Workspace> workspaces_;
};

}  // namespace

std::unique_ptr<RowPass> list_rows(const Problem& problem, std::shared_ptr<Neighbors> neighbors,
                                   Index first_block, Index last_block) {
  return std::make_unique<ListRows>(problem, std::move(neighbors), first_block, last_block);
}

}  // namespace affinityprop
