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
constexpr double kWatchMargin = 0.15;
/// A longer watch would slow the row's whole group.
constexpr std::size_t kLongestWatch = 24;
/// Enough to fill the batches of a search.
constexpr std::size_t kGroupsAtOnce = 64;

ListView view_of(const Neighbors::List& list) {
  return {list.columns.data(), list.similarities.data(), static_cast<Index>(list.columns.size())};
}

struct alignas(64) Workspace {
  explicit Workspace(Index n) : support(padded(n)) {}

  GroupOffers offers[kGroupsAtOnce] = {};
  std::vector<double> support;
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
  PageSet& pages;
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
        blocks_(last_block - first_block, Block{{}, PageSet(problem.size())}),
        workspaces_(problem.runtime().threads(), Workspace(problem.size())) {}

 private:
  struct alignas(64) Block {
    std::vector<ListGroup> groups;
    PageSet pages;
    std::size_t shortfall_bytes = 0;
  };

  void advance(const RowInput& input) override {
    ceilings_.advance(input.column_total, terms_);
    outside_->set_offsets(ceilings_.calm ? ceilings_.levels.data() : terms_.availability);
  }

  std::size_t iterate(const Task& task) override {
    Block& block = blocks_[task.block];
    Workspace& space = workspaces_[task.thread];
    if (block.groups.empty()) start(block, task, space);
    if (task.rescale != 1) {
      for (ListGroup& group : block.groups) group.rescale(task.rescale);
    }
    std::size_t bytes = 0;
    for (std::size_t first = 0; first < block.groups.size(); first += kGroupsAtOnce) {
      const Batch batch = {&block.groups[first],
                           std::min(kGroupsAtOnce, block.groups.size() - first), block.pages,
                           space};
      if (ceilings_.raised) tell_of_raised(batch);
      find_offers(batch, task.input);
      choose(batch, task);
      for (std::size_t g = 0; g < batch.size; ++g) {
        ListGroup& group = batch.groups[g];
        if (g + 1 < batch.size) prefetch_lists((&group)[1]);
        if (window_.steps == kWindow) block.shortfall_bytes += catch_up(group, space.offers[g]);
        add_support(group, space.offers[g], batch);
        bytes += group.tracked.capacity() * sizeof(TrackedSlot);
      }
    }
    block.pages.harvest(space.support, task.support);
    return bytes + block.shortfall_bytes;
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
        for (Index j = 0; j < std::min(2, list.length); ++j) {
          group.track(lane, {list.columns[j], list.similarities[j]}, 0);
          block.pages.add(list.columns[j]);
        }
      }
    }
  }

  void prefetch_lists(const ListGroup& group) const {
    for (int lane = 0; lane < group.size; ++lane) {
      const Neighbors::List& list = lists_[group.first_row + lane];
      for (Index j : {0, 8, group.positive.lane[lane]}) {
        __builtin_prefetch(list.similarities.data() + std::min(j, group.positive.lane[lane]));
      }
      __builtin_prefetch(list.columns.data());
      __builtin_prefetch(list.columns.data() + group.positive.lane[lane]);
    }
  }

  /// Ends the watch of each row that a raised ceiling brings a column near.
  void tell_of_raised(const Batch& batch) const {
    std::vector<Query>& queries = batch.space.queries;
    queries.clear();
    for (const ListGroup& group : Span<ListGroup>(batch.groups, batch.size)) {
      for (int lane = 0; lane < group.size; ++lane) {
        const Index i = group.first_row + lane;
        const double floor = group.watch_floor.lane[lane];
        if (floor < kInfinity) queries.push_back({i, problem_.weights()[i], floor, kInfinity});
      }
    }
    ceilings_.raised->within(queries, [&](std::size_t position, std::vector<Hit>& hits) {
      const auto [g, lane] = batch.locate(queries[position].row);
      for (const Hit& hit : hits) {
        if (batch.groups[g].is_tracked(lane, hit.column)) continue;
        batch.groups[g].watch_floor.lane[lane] = kInfinity;
      }
    });
  }

  void find_offers(const Batch& batch, const RowInput& input) const {
    Workspace& space = batch.space;
    const double highest = ceilings_.calm ? ceilings_.highest : terms_.largest_availability;
    space.queries.clear();
    for (std::size_t g = 0; g < batch.size; ++g) {
      ListGroup& group = batch.groups[g];
      GroupOffers& offers = space.offers[g];
      if (g + 2 < batch.size) prefetch((&group)[2].tracked.data(), (&group)[2].tracked.size());
      if (!ceilings_.hold && g + 1 < batch.size) prefetch_lists((&group)[1]);
      kernels_.open(input.own_offer + group.first_row, group.size, window_, group.mean_best,
                    offers);
      kernels_.tracked_offers(group.tracked.data(), group.slots(), group.mean_best.now, terms_,
                              offers);
      for (int lane = 0; lane < group.size; ++lane) {
        if (ceilings_.hold && offers.second.lane[lane] >= group.watch_floor.lane[lane]) continue;
        const Index i = group.first_row + lane;
        const Neighbors::List& list = lists_[i];
        for (Index j : listed_above(i, terms_.availability, terms_.largest_availability,
                                    offers.second.lane[lane], space)) {
          challenge(batch, g, lane, {list.columns[j], list.similarities[j]}, j);
        }
        const double floor = this->floor(i, offers.second.lane[lane]);
        if (list.threshold + highest > floor) {
          space.queries.push_back({i, problem_.weights()[i], floor, list.threshold});
        } else if (ceilings_.calm) {
          watch(batch, g, lane, {});
        }
      }
    }
    if (space.queries.empty()) return;
    lists_.unlisted(*outside_, space.queries, [&](std::size_t position, Span<Hit> hits) {
      const Query& query = space.queries[position];
      const auto [g, lane] = batch.locate(query.row);
      batch.groups[g].search_effort[lane] += static_cast<float>(outside_->effort(query));
      for (const Hit& hit : hits) challenge(batch, g, lane, hit, kUnlisted);
      if (ceilings_.calm) watch(batch, g, lane, hits);
    });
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
  double floor(Index row, double second) const {
    if (!ceilings_.calm || lists_[row].columns.empty() || second == -kInfinity) return second;
    return second - kWatchMargin * positive_part(lists_[row].similarities[0] - second);
  }

  /// Returns the entry's shortfall.
  double track(const Batch& batch, std::size_t g, int lane, Hit entry, Index place) const {
    ListGroup& group = batch.groups[g];
    // An unlisted entry has never had a positive responsibility.
    const double shortfall =
        place == kUnlisted ? 0 : group.shortfall_at(lane, place, entry, window_);
    group.track(lane, entry, shortfall);
    batch.pages.add(entry.column);
    return shortfall;
  }

  /// Tracks an entry that could be among its row's top two, and merges its offer in.
  void challenge(const Batch& batch, std::size_t g, int lane, Hit entry, Index place) const {
    GroupOffers& offers = batch.space.offers[g];
    TopTwo top = {offers.first.lane[lane], offers.second.lane[lane],
                  static_cast<Index>(offers.column.lane[lane])};
    const double availability = terms_.availability[entry.column];
    if (entry.column == top.place || availability + entry.similarity <= top.second ||
        batch.groups[g].is_tracked(lane, entry.column)) {
      return;
    }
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
    const double floor = this->floor(i, batch.space.offers[g].second.lane[lane]);
    const auto is_near = [&](Hit entry) {
      return ceilings_.levels[entry.column] + entry.similarity >= floor;
    };
    group.untrack(lane, is_near);
    group.watch_floor.lane[lane] = kInfinity;
    const Indices places =
        listed_above(i, ceilings_.levels.data(), ceilings_.highest, floor, batch.space);
    if (places.size() + std::count_if(unlisted.begin(), unlisted.end(), is_near) > kLongestWatch) {
      return;
    }
    for (Index j : places) {
      const Hit entry = {lists_[i].columns[j], lists_[i].similarities[j]};
      if (!group.is_tracked(lane, entry.column)) track(batch, g, lane, entry, j);
    }
    for (const Hit& hit : unlisted) {
      if (is_near(hit) && !group.is_tracked(lane, hit.column))
        track(batch, g, lane, hit, kUnlisted);
    }
    group.watch_floor.lane[lane] = floor;
  }

  /// Reports the rows' choices, and grows the lists that a positive responsibility has outgrown.
  void choose(const Batch& batch, const Task& task) {
    std::vector<Neighbors::Request>& requests = batch.space.requests;
    requests.clear();
    const auto row_effort = static_cast<float>(problem_.candidates().size());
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
        if (plain_responsibility(lists_[i].threshold, terms_.gain, mean_best) > 0) {
          const double boundary = mean_best / terms_.gain;
          requests.push_back({i, boundary - 0x1p-50 * std::abs(boundary)});
        } else if (group.search_effort[lane] > 2 * row_effort) {
          requests.push_back({i, kInfinity});
        } else {
          continue;
        }
        group.search_effort[lane] = 0;
      }
    }
    lists_.grow(requests);
  }

  /// Ends the window, and returns the bytes by which the shortfalls grew.
  std::size_t catch_up(ListGroup& group, const GroupOffers& offers) const {
    std::size_t added = 0;
    for (int lane = 0; lane < group.size; ++lane) {
      ListView list = view_of(lists_[group.first_row + lane]);
      list.length = std::exchange(group.recent.lane[lane], 0);
      std::vector<double>& shortfalls = group.shortfalls[lane];
      if (const std::size_t size = padded(list.length - 1);
          list.length && size > shortfalls.size()) {
        added += (size - shortfalls.size()) * sizeof(double);
        resize_exactly(shortfalls, size);
      }
      kernels_.catch_up(list, group.mean_best, lane, window_, shortfalls.data());
      if (ceilings_.calm) continue;
      group.untrack(lane, [&](Hit entry) {
        return terms_.availability[entry.column] + entry.similarity >= offers.second.lane[lane];
      });
    }
    return added;
  }

  /// Row by row, so that the order of a column's terms does not depend on what is tracked.
  void add_support(ListGroup& group, const GroupOffers& offers, const Batch& batch) const {
    std::vector<Lanes>& added = batch.space.added;
    if (added.size() < group.tracked.size()) added.resize(group.tracked.size());
    kernels_.tracked_support(group.tracked.data(), group.slots(), group.mean_best.now, terms_,
                             offers, added.data());
    double* const __restrict support = batch.space.support.data();
    const double gain = terms_.gain;
    for (int lane = 0; lane < group.size; ++lane) {
      const ListView list = view_of(lists_[group.first_row + lane]);
      const double mean_best = group.mean_best.now.lane[lane];
      Index count = 0;
      for (; count < list.length; ++count) {
        const double responsibility =
            plain_responsibility(list.similarities[count], gain, mean_best);
        if (responsibility <= 0) break;
        support[list.columns[count]] += responsibility;
      }
      for (Index j = 0; j < group.slots(); ++j) {
        support[group.tracked[j].column.lane[lane]] += added[j].lane[lane];
      }
      group.positive.lane[lane] = count;
      group.recent.lane[lane] = std::max(group.recent.lane[lane], count);
      for (Index& j = group.ever.lane[lane]; j < count; ++j) batch.pages.add(list.columns[j]);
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
