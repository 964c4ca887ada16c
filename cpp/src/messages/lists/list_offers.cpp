#include "messages/lists/list_offers.hpp"

namespace affinityprop {
namespace {

/// How far the floor is below the second offer, as a share of that offer's distance from the top.
constexpr double kWatchMargin = 0.07;
/// A longer watch would slow the row's whole group.
constexpr std::size_t kLongestWatch = 24;
/// About how many entries a look goes through.
constexpr std::size_t kUsualScan = 96;
/// Stands for the place of an entry that is not in its row's list.
constexpr Index kUnlisted = -1;

}  // namespace

ListOffers::ListOffers(const Problem& problem, Neighbors& lists, const ColumnTerms& terms,
                       const Window& window)
    : problem_(problem),
      lists_(lists),
      terms_(terms),
      window_(window),
      kernels_(message_kernels().groups),
      ceilings_(problem),
      outside_(make_search(problem.similarity(), problem.candidates(), problem.runtime())) {}

void ListOffers::advance(const RowInput& input, double unsure) {
  ceilings_.advance(input.column_total, terms_, unsure);
  outside_->set_offsets(ceilings_.calm ? ceilings_.levels.data() : terms_.availability);
}

void ListOffers::tell_of_raised(const ListBatch& batch) const {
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

void ListOffers::find(const ListBatch& batch, const RowInput& input) {
  if (ceilings_.raised) tell_of_raised(batch);
  ListWorkspace& space = batch.space;
  const double highest = ceilings_.calm ? ceilings_.highest : terms_.largest_availability;
  const Index last_row = batch.groups[batch.size - 1].first_row;
  space.queries.clear();
  for (std::size_t g = 0; g < batch.size; ++g) {
    ListGroup& group = batch.groups[g];
    GroupOffers& offers = space.offers[g];
    if (g + 4 < batch.size) prefetch_head((&group)[4], (&group)[4].mean_best, window_);
    if (g + 2 < batch.size) prefetch((&group)[2].tracked.data(), (&group)[2].tracked.size());
    kernels_.open(input.own_offer + group.first_row, group.size, window_, group.mean_best, offers);
    kernels_.tracked_offers(group.tracked.data(), group.slots(), group.mean_best.now, terms_,
                            offers);
    for (int lane = 0; lane < group.size; ++lane) {
      if (ceilings_.hold && offers.second.lane[lane] >= group.watch_floor.lane[lane]) continue;
      ++batch.block.unsure;
      const Index i = group.first_row + lane;
      if (!ceilings_.hold && i + 3 < last_row) prefetch_list(lists_[i + 3], kUsualScan);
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

Indices ListOffers::listed_above(Index row, const double* offsets, double highest, double floor,
                                 ListWorkspace& space) const {
  const ListView list = view_of(lists_[row]);
  const std::size_t room = list.length + kFoundPadding;
  if (space.places.size() < room) space.places.resize(room);
  return {space.places.data(), static_cast<std::size_t>(kernels_.find_listed(
                                   list, offsets, highest, floor, space.places.data()))};
}

double ListOffers::floor(const ListGroup& group, int lane, double second) const {
  if (!ceilings_.calm || second == -kInfinity) return second;
  return second - kWatchMargin * positive_part(group.top.lane[lane] - second);
}

double ListOffers::track(const ListBatch& batch, std::size_t g, int lane, Hit entry,
                         Index place) const {
  ListGroup& group = batch.groups[g];
  // An unlisted entry has never had a positive responsibility.
  const double shortfall = place == kUnlisted ? 0 : group.shortfall_at(lane, place, entry, window_);
  group.track(lane, entry, shortfall);
  batch.block.pages.add(entry.column);
  return shortfall;
}

void ListOffers::challenge(const ListBatch& batch, std::size_t g, int lane, Hit entry,
                           Index place) const {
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

void ListOffers::watch(const ListBatch& batch, std::size_t g, int lane, Span<Hit> unlisted) const {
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

void ListOffers::untrack_idle(ListGroup& group, const GroupOffers& offers) const {
  for (int lane = 0; lane < group.size; ++lane) {
    if (ceilings_.calm && group.watch_floor.lane[lane] < kInfinity) continue;
    group.untrack(lane, [&](Hit entry) {
      return terms_.availability[entry.column] + entry.similarity >= offers.second.lane[lane];
    });
  }
}

}  // namespace affinityprop
