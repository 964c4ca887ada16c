#include "engine/list_layout.hpp"

namespace affinityprop {
namespace {

/// How far the floor is below the second offer, as a share of that offer's distance from the top.
constexpr double kWatchMargin = 0.15;
/// A longer watch would slow the row's whole group.
constexpr std::size_t kLongestWatch = 24;

/// The group and lane of a row, among consecutive groups.
template <class Rows>
std::pair<std::size_t, int> locate(const Rows* first, Index row) {
  return {(row - first->first_row) / kGroupRows, (row - first->first_row) % kGroupRows};
}

}  // namespace

ListLayout::ListLayout(const Problem& problem, Neighbors& lists, const ColumnTerms& terms)
    : problem_(problem),
      lists_(lists),
      terms_(terms),
      ceilings_(problem),
      outside_(problem.similarity().search(problem.candidates(), problem.runtime())) {}

void ListLayout::start(Rows* first, Rows* last, Workspace& space) {
  space.requests.clear();
  for (Index i = first->first_row; i < last[-1].first_row + last[-1].size; ++i) {
    if (lists_[i].threshold == kInfinity) space.requests.push_back({i, kInfinity});
  }
  lists_.grow(space.requests);
  for (Rows* rows = first; rows != last; ++rows) {
    for (int lane = 0; lane < rows->size; ++lane) adopt(*rows, lane);
  }
}

void ListLayout::advance(const RowInput& input, double mean_length) {
  ceilings_.advance(input.column_total, terms_, mean_length);
  outside_->set_offsets(ceilings_.calm ? ceilings_.levels.data() : terms_.availability);
}

void ListLayout::iterate(Rows* first, Rows* last, Workspace& space) {
  if (ceilings_.raised) tell_of_raised(first, last, space);
  find_offers(first, last, space);

  space.requests.clear();
  const auto row_effort = static_cast<float>(problem_.candidates().size());
  for (Rows* rows = first; rows != last; ++rows) {
    rows->choose(*space.input, space.offers[rows - first], *space.pages, *space.output,
                 [&](int lane, Index slot) {
                   return Hit{rows->columns[slot].lane[lane], rows->similarities[slot].lane[lane]};
                 });
    for (int lane = 0; lane < rows->size; ++lane) {
      const double mean_best = rows->mean_best.lane[lane];
      if (plain_responsibility(rows->threshold.lane[lane], terms_.gain, mean_best) > 0) {
        const double boundary = mean_best / terms_.gain;
        space.requests.push_back({rows->first_row + lane, boundary - 0x1p-50 * std::abs(boundary)});
      } else if (rows->search_effort[lane] > 2 * row_effort) {
        space.requests.push_back({rows->first_row + lane, kInfinity});
      }
    }
  }
  if (!space.requests.empty()) grow(first, space);

  const auto add_support = kernels().groups.list_support;
  for (Rows* rows = first; rows != last; ++rows) {
    rows->active = add_support(view(*rows), terms_, space.offers[rows - first],
                               space.scratch(*rows), space.support.data());
    for (; rows->paged < rows->active; ++rows->paged) {
      for (Index column : rows->columns[rows->paged].lane) space.pages->add(column);
    }
  }
}

/// Ends the watch of each row that a raised ceiling brings a column near.
void ListLayout::tell_of_raised(Rows* first, Rows* last, Workspace& space) const {
  space.queries.clear();
  for (Rows* rows = first; rows != last; ++rows) {
    for (int lane = 0; lane < rows->size; ++lane) {
      const Index i = rows->first_row + lane;
      const double floor = rows->watch_floor.lane[lane];
      if (floor < kInfinity) space.queries.push_back({i, problem_.weights()[i], floor, kInfinity});
    }
  }
  ceilings_.raised->within(space.queries, [&](std::size_t position, std::vector<Hit>& hits) {
    const auto [group, lane] = locate(first, space.queries[position].row);
    for (const Hit& hit : hits) {
      if (!first[group].is_tracked(lane, hit.column))
        first[group].watch_floor.lane[lane] = kInfinity;
    }
  });
}

void ListLayout::find_offers(Rows* first, Rows* last, Workspace& space) const {
  const GroupKernels& kernels = affinityprop::kernels().groups;
  const double highest = ceilings_.calm ? ceilings_.highest : terms_.largest_availability;
  space.queries.clear();
  for (Rows* rows = first; rows != last; ++rows) {
    GroupOffers& offers = space.offers[rows - first];
    rows->open(*space.input, offers);
    kernels.list_offers(view(*rows), terms_, offers);
    unsigned unsure = ceilings_.hold ? 0 : (1u << rows->size) - 1;
    for (int lane = 0; lane < kGroupRows; ++lane) {
      unsure |= unsigned{offers.second.lane[lane] < rows->watch_floor.lane[lane]} << lane;
    }
    if (!unsure) continue;
    kernels.list_tail_offers(view(*rows), terms_, offers);
    for (int lane = 0; lane < rows->size; ++lane) {
      if (!(unsure >> lane & 1)) continue;
      const Index i = rows->first_row + lane;
      const double floor = this->floor(*rows, lane, offers), threshold = rows->threshold.lane[lane];
      if (threshold + highest > floor) {
        space.queries.push_back({i, problem_.weights()[i], floor, threshold});
      } else if (ceilings_.calm) {
        watch(*rows, lane, {}, offers, *space.pages);
      }
    }
  }
  if (space.queries.empty()) return;
  lists_.unlisted(*outside_, space.queries, [&](std::size_t position, Span<Hit> hits) {
    const Query& query = space.queries[position];
    const auto [group, lane] = locate(first, query.row);
    first[group].search_effort[lane] += static_cast<float>(outside_->effort(query));
    conclude(first[group], lane, hits, space.offers[group], *space.pages);
  });
}

/// Columns matter if their offset in `outside_` brings them above this.
double ListLayout::floor(const Rows& rows, int lane, const GroupOffers& offers) const {
  const double second = offers.second.lane[lane];
  if (!ceilings_.calm || rows.listed.lane[lane] == 0 || second == -kInfinity) return second;
  return second - kWatchMargin * positive_part(rows.similarities[0].lane[lane] - second);
}

/// Takes in a row's unlisted columns above the floor.
void ListLayout::conclude(Rows& rows, int lane, Span<Hit> unlisted, GroupOffers& offers,
                          PageSet& pages) const {
  TopTwo top = {offers.first.lane[lane], offers.second.lane[lane],
                static_cast<Index>(offers.place.lane[lane])};
  for (const Hit& hit : unlisted) {
    const double offered = terms_.availability[hit.column] + hit.similarity;
    if (offered <= top.second || rows.is_tracked(lane, hit.column)) continue;
    if (offered > top.first) {
      offers.unlisted_column.lane[lane] = hit.column;
      offers.unlisted_similarity.lane[lane] = hit.similarity;
    }
    consider(top, offered, kUnlisted);
  }
  offers.first.lane[lane] = top.first;
  offers.second.lane[lane] = top.second;
  offers.place.lane[lane] = top.place;
  if (ceilings_.calm) watch(rows, lane, unlisted, offers, pages);
}

/// Tracks exactly the past winners and the columns above the floor, unless those are too many.
void ListLayout::watch(Rows& rows, int lane, Span<Hit> unlisted, GroupOffers& offers,
                       PageSet& pages) const {
  const double floor = this->floor(rows, lane, offers);
  const auto is_near = [&](Index column, double similarity) {
    return ceilings_.levels[column] + similarity > floor;
  };
  double& leader = offers.place.lane[lane];
  Index kept = 0, watched = 0;
  const Index count = rows.tracked_count.lane[lane];
  for (Index j = 0; j < count; ++j) {
    const TrackedSlot& slot = rows.tracked[j];
    const Index column = slot.column.lane[lane], place = slot.place.lane[lane];
    const bool has_bonus = slot.bonus.lane[lane] != 0, leads = leader == kFirstTracked - j;
    if (!has_bonus && !leads && !is_near(column, slot.similarity.lane[lane]) &&
        (place >= 0 || slot.shortfall.lane[lane] == 0)) {
      if (place >= 0) rows.shortfalls[place].lane[lane] = slot.shortfall.lane[lane];
      continue;
    }
    watched += !has_bonus;
    if (leads) leader = kFirstTracked - kept;
    TrackedSlot& target = rows.tracked[kept++];
    for (Lanes TrackedSlot::* field :
         {&TrackedSlot::similarity, &TrackedSlot::shortfall, &TrackedSlot::bonus}) {
      (target.*field).lane[lane] = (slot.*field).lane[lane];
    }
    target.column.lane[lane] = column;
    target.place.lane[lane] = place;
  }
  for (Index j = kept; j < count; ++j) rows.clear(j, lane);
  rows.tracked_count.lane[lane] = kept;
  rows.tracked.resize(
      *std::max_element(rows.tracked_count.lane, rows.tracked_count.lane + kGroupRows));

  rows.watch_floor.lane[lane] = kInfinity;
  std::pair<Index, Hit> added[kLongestWatch];
  std::size_t size = 0;
  const Neighbors::List& list = lists_[rows.first_row + lane];
  for (Index j = 0; j < rows.listed.lane[lane] && list.similarities[j] + ceilings_.highest > floor;
       ++j) {
    if (!is_near(list.columns[j], list.similarities[j]) || rows.shortfalls[j].lane[lane] == kAbsent)
      continue;
    if (size + watched >= kLongestWatch) return;
    added[size++] = {j, {list.columns[j], list.similarities[j]}};
  }
  for (const Hit& hit : unlisted) {
    if (!is_near(hit.column, hit.similarity) || rows.is_tracked(lane, hit.column)) continue;
    if (size + watched >= kLongestWatch) return;
    added[size++] = {kUnlisted, hit};
  }
  for (std::size_t j = 0; j < size; ++j) {
    const auto [place, entry] = added[j];
    const bool leads = leader == place &&
                       (place >= 0 || Group::unlisted_leader(offers, lane).column == entry.column);
    const Index tracked_place = rows.track(lane, place, entry, pages);
    if (leads) leader = tracked_place;
  }
  rows.watch_floor.lane[lane] = floor;
}

void ListLayout::grow(Rows* first, Workspace& space) {
  lists_.grow(space.requests);
  for (const Neighbors::Request& request : space.requests) {
    const auto [group, lane] = locate(first, request.row);
    adopt(first[group], lane);
  }
}

/// Takes in the entries that were appended to a row's list.
void ListLayout::adopt(Rows& rows, int lane) const {
  std::size_t length = rows.shortfalls.size();
  LaneIndices own_columns;
  for (int each = 0; each < kGroupRows; ++each) {
    own_columns.lane[each] = rows.first_row + std::min(each, rows.size - 1);
    length = std::max(length, lists_[own_columns.lane[each]].columns.size());
  }
  resize_exactly(rows.shortfalls, length);
  resize_exactly(rows.similarities, length, same_lanes(-kInfinity));
  resize_exactly(rows.columns, length, own_columns);

  const Neighbors::List& list = lists_[rows.first_row + lane];
  const auto last = static_cast<Index>(list.columns.size());
  const Index first = std::exchange(rows.listed.lane[lane], last);
  for (Index j = first; j < last; ++j) {
    rows.similarities[j].lane[lane] = list.similarities[j];
    rows.columns[j].lane[lane] = list.columns[j];
  }
  rows.link_tracked(lane, first, last, [&](Index slot) { return list.columns[slot]; });
  rows.paged = std::min(rows.paged, first);
  rows.threshold.lane[lane] = list.threshold;
  rows.search_effort[lane] = 0;
}

}  // namespace affinityprop
