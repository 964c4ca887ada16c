#include "messages/lists/list_offers.hpp"

#include "messages/pruned/identities.hpp"
#include "similarity/points.hpp"
#include "similarity/sparse_points.hpp"

namespace affinityprop {
namespace {

/// How far a shortlist's floor is below the second offer, as a share of that offer's distance from
/// the top.
constexpr double kShortlistMargin = 0.07;
/// A longer shortlist would slow the row's whole group.
constexpr std::size_t kLongestShortlist = 24;
/// Short lists stop growing at this many entries in all. In a tight clump a search is far dearer.
constexpr std::size_t kShortListEntries = 3 << 20;
/// So many unlisted hits are sorted before the rest are sifted again.
constexpr std::ptrdiff_t kFirstChallengers = 16;
/// About how many entries a look goes through.
constexpr std::size_t kUsualScan = 96;

/// An order that depends on neither the length of a list nor the search.
constexpr auto challenges_first = [](const Hit& a, const Hit& b) {
  return a.similarity > b.similarity || (a.similarity == b.similarity && a.column < b.column);
};

}  // namespace

ListOffers::ListOffers(const ListContext& context, const PlainEntries& plain, bool short_lists)
    : problem_(context.problem),
      lists_(context.lists),
      terms_(context.terms),
      epoch_(context.history.present()),
      plain_(plain),
      short_lists_(short_lists),
      shortlists_unlisted_(!dynamic_cast<const SparsePoints*>(&problem_.similarity())),
      kernels_(list_kernels()),
      ceilings_(problem_) {
  const Similarity& source = problem_.similarity();
  const bool asks_cheaply =
      dynamic_cast<const Points*>(&source) || (source.traits().stored && !source.traits().sparse);
  if (!asks_cheaply && !short_lists) watchers_.emplace(problem_, lists_);
}

void ListOffers::advance(const RowInput& input, std::vector<ListBlock>& blocks) {
  ceilings_.advance(input.column_total, terms_);
  const bool are_usable = ceilings_.are_usable && (shortlists_unlisted_ || !short_lists_);
  std::size_t now = 0, still = 0, looks = 0;
  for (ListBlock& block : blocks) {
    looks += block.ceilings.looks;
    block.ceilings.advance(are_usable, block.groups.size() * kGroupRows);
    now += block.ceilings.now;
    still += block.ceilings.still;
  }
  const auto prepare = [&](std::unique_ptr<Search>& search, const double* offsets) {
    if (!search)
      search = make_search(problem_.similarity(), problem_.candidates(), problem_.runtime());
    search->set_offsets(offsets);
  };
  spares_crowded_ = short_lists_ && looks > problem_.size() / 16u;
  if (now < blocks.size() || !shortlists_unlisted_ || spares_crowded_)
    prepare(by_availability_, terms_.availability);
  if (now > 0 && shortlists_unlisted_) prepare(by_ceiling_, ceilings_.levels.data());
  raised_ = still > 0 ? ceilings_.search_raised() : nullptr;
  if (!watchers_ || now == 0) return;
  if (still == 0 || epoch_.steps == kEpoch) watchers_->follow(blocks);
  watchers_->tell(ceilings_);
}

void ListOffers::tell_of_raised(const ListBatch& batch) const {
  std::vector<Query>& queries = batch.space.queries;
  queries.clear();
  for (const ListGroup& group : Span<ListGroup>(batch.groups, batch.size)) {
    for (int lane = 0; lane < group.size; ++lane) {
      const double floor = group.shortlist_floor.lane[lane], top = group.unwatched.lane[lane];
      if (ceilings_.highest_raised + top <= floor) continue;
      queries.push_back({group.row(lane), problem_.weights()[group.row(lane)], floor, top,
                         group.lengths.lane[lane] + 1});
    }
  }
  if (queries.empty()) return;
  raised_->within(queries, [&](std::size_t position, std::vector<Hit>& hits) {
    const auto [g, lane] = batch.locate(queries[position].row);
    ListGroup& group = batch.groups[g];
    for (const Hit& hit : hits) {
      if (!group.tracks(lane, hit.column)) group.shortlist_floor.lane[lane] = kInfinity;
    }
  });
}

void ListOffers::find(const ListBatch& batch, const RowInput& input) {
  CeilingUse& use = batch.block.ceilings;
  if (use.still && raised_) tell_of_raised(batch);
  ListWorkspace& space = batch.space;
  const double highest = use.now ? ceilings_.highest : terms_.largest_availability;
  const bool by_ceilings = use.now && shortlists_unlisted_;
  const Index last_row = batch.groups[batch.size - 1].first_row;
  space.queries.clear();
  for (std::size_t g = 0; g < batch.size; ++g) {
    ListGroup& group = batch.groups[g];
    GroupOffers& offers = space.offers[g];
    if (g + 4 < batch.size) prefetch_group((&group)[4], epoch_);
    if (g + 2 < batch.size) prefetch((&group)[2].tracked.data(), (&group)[2].tracked.size());
    open_offers(group, problem_, input, epoch_, offers);
    kernels_.tracked_offers(group.tracked.data(), group.tracked_count(), group.mean_best.now,
                            terms_, offers);
    for (int lane = 0; lane < group.size; ++lane) {
      if (use.still && offers.second.lane[lane] >= group.shortlist_floor.lane[lane]) continue;
      ++use.looks;
      const Index i = group.first_row + lane;
      if (!use.still && i + 3 < last_row) prefetch_list(lists_[i + 3], kUsualScan);
      const Neighbors::List& list = lists_[i];
      space.tracked.reset(group, lane);
      const auto entry = [&](Index j) { return Hit{list.columns[j], list.similarities[j]}; };
      const Indices places = listed_above(i, terms_.availability, terms_.largest_availability,
                                          offers.second.lane[lane], space);
      if (short_lists_) {
        std::sort(space.places.begin(), space.places.begin() + places.size(),
                  [&](Index a, Index b) { return challenges_first(entry(a), entry(b)); });
      }
      for (Index j : places) challenge(batch, g, lane, entry(j), j);
      const double second = offers.second.lane[lane];
      const double floor = use.now ? this->floor(group, lane, second) : second;
      if (list.threshold + highest > floor) {
        // Where the offsets rank the offers themselves, two untracked ones are enough.
        const bool ranks_offers = !by_ceilings && !short_lists_;
        group.shortlist_floor.lane[lane] = kInfinity;
        space.queries.push_back({i, problem_.weights()[i], by_ceilings ? floor : second,
                                 list.threshold,
                                 ranks_offers ? group.lengths.lane[lane] + 2 : Query::kAll});
      } else if (use.now) {
        shortlist(batch, g, lane, {});
      }
    }
  }
  if (by_ceilings && spares_crowded_) settle_crowded(batch);
  if (!space.queries.empty()) search_outside(batch, by_ceilings);
}

void ListOffers::settle_crowded(const ListBatch& batch) const {
  ListWorkspace& space = batch.space;
  const auto second_of = [&](const Query& query) {
    const auto [g, lane] = batch.locate(query.row);
    return space.offers[g].second.lane[lane];
  };
  const auto has_room = [&](Query& query) {
    const auto [g, lane] = batch.locate(query.row);
    query.floor = floor(batch.groups[g], lane, second_of(query));
    return listed_above(query.row, ceilings_.levels.data(), ceilings_.highest, query.floor, space)
               .size() <= kLongestShortlist;
  };
  std::vector<Query> roomy;
  std::size_t crowded = 0;
  for (Query query : space.queries) {
    if (has_room(query)) {
      roomy.push_back(query);
    } else {
      query.floor = second_of(query);
      space.queries[crowded++] = query;
    }
  }
  space.queries.resize(crowded);
  if (crowded) search_outside(batch, false);
  // A better second offer may have made room.
  for (Query query : space.queries) {
    if (query.floor < second_of(query) && has_room(query)) roomy.push_back(query);
  }
  space.queries = roomy;
}

void ListOffers::search_outside(const ListBatch& batch, bool by_ceilings) const {
  ListWorkspace& space = batch.space;
  CeilingUse& use = batch.block.ceilings;
  const Search& outside = by_ceilings ? *by_ceiling_ : *by_availability_;
  // A list grows once searching outside it has cost as much as growing would.
  const float row_effort = 2 * static_cast<float>(problem_.candidates().size());
  const std::size_t longest_short_list = kShortListEntries / problem_.size();
  space.requests.clear();
  lists_.unlisted(outside, space.queries, [&](std::size_t position, std::vector<Hit>& hits) {
    const Query& query = space.queries[position];
    const auto [g, lane] = batch.locate(query.row);
    float& effort = batch.groups[g].search_effort[lane];
    const bool may_grow = !short_lists_ || lists_[query.row].columns.size() < longest_short_list;
    if (may_grow && (effort += static_cast<float>(outside.effort(query))) > row_effort) {
      space.requests.push_back({query.row, kInfinity});
      effort = 0;
    }
    // Where many columns tie, a look by ceilings finds them all, and costs as much as many looks.
    if (by_ceilings && !short_lists_)
      use.looks += static_cast<Index>(hits.size() / kLongestShortlist);
    challenge_unlisted(batch, g, lane, hits);
    if (by_ceilings) shortlist(batch, g, lane, hits);
  });
  lists_.grow(space.requests);
}

void ListOffers::challenge_unlisted(const ListBatch& batch, std::size_t g, int lane,
                                    std::vector<Hit>& hits) const {
  const double& second = batch.space.offers[g].second.lane[lane];
  const auto may_challenge = [&](Hit hit) {
    return terms_.availability[hit.column] + hit.similarity > second;
  };
  auto first = hits.begin(), end = std::partition(first, hits.end(), may_challenge);
  if (first != end) batch.space.tracked.reset(batch.groups[g], lane);
  // The first few raise the second offer, which may spare thousands their sorting.
  for (std::ptrdiff_t count = kFirstChallengers; first != end; count *= 4) {
    const auto last = short_lists_ ? first + std::min(count, end - first) : end;
    if (short_lists_) std::partial_sort(first, last, end, challenges_first);
    for (; first != last; ++first) challenge(batch, g, lane, *first, PlainEntries::kUnlisted);
    end = std::partition(first, end, may_challenge);
  }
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
  if (second == -kInfinity) return second;
  const double floor = second - kShortlistMargin * positive_part(group.top.lane[lane] - second);
  // No ceiling is above 0, so a floor at the list's threshold spares the search outside it.
  const double threshold = lists_[group.row(lane)].threshold;
  return short_lists_ || second < threshold ? floor : std::max(floor, threshold);
}

double ListOffers::track(const ListBatch& batch, std::size_t g, int lane, Hit entry,
                         Index place) const {
  const std::size_t in_block = batch.groups + g - batch.block.groups.data();
  const double shortfall = plain_.shortfall(batch.block, in_block, lane, entry, place);
  batch.groups[g].track(lane, entry, shortfall);
  batch.block.pages.add(entry.column);
  return shortfall;
}

void ListOffers::challenge(const ListBatch& batch, std::size_t g, int lane, Hit entry,
                           Index place) const {
  if (batch.space.tracked.has(entry.column)) return;
  GroupOffers& offers = batch.space.offers[g];
  TopTwo<double> top = {offers.first.lane[lane], offers.second.lane[lane],
                        offers.column.lane[lane]};
  const double availability = terms_.availability[entry.column];
  if (availability + entry.similarity <= top.second) return;
  const double shortfall = track(batch, g, lane, entry, place);
  top.consider(offer(availability, shortfall, terms_.decay, entry.similarity), entry.column);
  offers.first.lane[lane] = top.first;
  offers.second.lane[lane] = top.second;
  offers.column.lane[lane] = top.column;
}

void ListOffers::shortlist(const ListBatch& batch, std::size_t g, int lane,
                           Span<Hit> unlisted) const {
  ListGroup& group = batch.groups[g];
  const Index i = group.first_row + lane;
  const double floor = this->floor(group, lane, batch.space.offers[g].second.lane[lane]);
  const auto is_near = [&](Hit entry) {
    return ceilings_.levels[entry.column] + entry.similarity > floor;
  };
  group.shortlist_floor.lane[lane] = kInfinity;
  const Indices places =
      listed_above(i, ceilings_.levels.data(), ceilings_.highest, floor, batch.space);
  if (places.size() + std::count_if(unlisted.begin(), unlisted.end(), is_near) >
      kLongestShortlist) {
    return;
  }
  // The second offer itself may lie on the floor.
  group.untrack(
      lane, [&](Hit entry) { return ceilings_.levels[entry.column] + entry.similarity >= floor; });
  Marks& tracked = batch.space.tracked;
  tracked.reset(group, lane);
  for (Index j : places) {
    const Hit entry = {lists_[i].columns[j], lists_[i].similarities[j]};
    if (!tracked.has(entry.column)) track(batch, g, lane, entry, j);
  }
  for (const Hit& hit : unlisted) {
    if (is_near(hit) && !tracked.has(hit.column))
      track(batch, g, lane, hit, PlainEntries::kUnlisted);
  }
  group.shortlist_floor.lane[lane] = floor;
}

void ListOffers::untrack_idle(const ListBatch& batch, std::size_t g) const {
  ListGroup& group = batch.groups[g];
  const GroupOffers& offers = batch.space.offers[g];
  const CeilingUse& use = batch.block.ceilings;
  for (int lane = 0; lane < group.size; ++lane) {
    if (use.now && group.shortlist_floor.lane[lane] < kInfinity) continue;
    group.untrack(lane, [&](Hit entry) {
      return terms_.availability[entry.column] + entry.similarity >= offers.second.lane[lane];
    });
  }
}

}  // namespace affinityprop
