#pragma once

#include <optional>

#include "messages/lists/plain_entries.hpp"
#include "messages/lists/watchers.hpp"

namespace affinityprop {

/// Enough to fill the batches of a search.
inline constexpr std::size_t kGroupsAtOnce = 64;

/// What a thread needs to take a block through an iteration.
struct alignas(64) ListWorkspace {
  explicit ListWorkspace(Index n) : support(padded(n)), tracked(n) {}

  GroupOffers offers[kGroupsAtOnce] = {};
  std::vector<double> support;
  Marks tracked;
  std::vector<Lanes> added;
  std::vector<Index> places;
  std::vector<Query> queries;
  std::vector<Neighbors::Request> requests;
};

/// Consecutive groups of a block on their way through an iteration.
struct ListBatch {
  std::pair<std::size_t, int> locate(Index row) const {
    return {(row - groups->first_row) / kGroupRows, (row - groups->first_row) % kGroupRows};
  }

  ListGroup* groups;
  std::size_t size;
  ListBlock& block;
  ListWorkspace& space;
};

/// Finds the rows' top two offers, and decides which entries they track.
///
/// A row *looks* through its list, and searches outside it, for entries that challenge its top two.
/// Once there are ceilings, it also makes a *shortlist*: it tracks the few columns whose ceilings
/// bring them above a floor just under its second offer, and need not look while that holds.
class ListOffers {
 public:
  /// With `short_lists`, lists grow little, and what is tracked does not depend on the length of a
  /// list: a replay from the past does not round as tracking does.
  ListOffers(const ListContext& context, const PlainEntries& plain, bool short_lists);

  void advance(const RowInput& input, std::vector<ListBlock>& blocks);

  /// Fills in the offers of the batch's workspace.
  void find(const ListBatch& batch, const RowInput& input);

  /// Lets go of the entries that have stopped challenging, in the rows without a shortlist.
  void untrack_idle(const ListBatch& batch, std::size_t g) const;

 private:
  /// Voids the shortlist of each row that a raised ceiling brings a column near.
  void tell_of_raised(const ListBatch& batch) const;
  /// A row whose list alone overfills a shortlist searches by availability, which finds far fewer.
  /// Takes those rows out of the queries.
  void settle_crowded(const ListBatch& batch) const;
  void search_outside(const ListBatch& batch, bool by_ceilings) const;
  /// Reorders the hits.
  void challenge_unlisted(const ListBatch& batch, std::size_t g, int lane,
                          std::vector<Hit>& hits) const;
  Indices listed_above(Index row, const double* offsets, double highest, double floor,
                       ListWorkspace& space) const;
  /// A shortlist's floor.
  double floor(const ListGroup& group, int lane, double second) const;
  /// Returns the entry's shortfall.
  double track(const ListBatch& batch, std::size_t g, int lane, Hit entry, Index place) const;
  /// Tracks an entry that could be among its row's top two, and merges its offer in.
  void challenge(const ListBatch& batch, std::size_t g, int lane, Hit entry, Index place) const;
  /// Tracks exactly the past winners and the columns above the floor, unless those are too many.
  void shortlist(const ListBatch& batch, std::size_t g, int lane, Span<Hit> unlisted) const;

  const Problem& problem_;
  Neighbors& lists_;
  const ColumnTerms& terms_;
  const Epoch& epoch_;
  const PlainEntries& plain_;
  bool short_lists_;
  /// Sparse points that share no feature all tie, so a shortlist that reaches them is not short.
  bool shortlists_unlisted_;
  /// Whether so many rows look that `settle_crowded` pays.
  bool spares_crowded_ = false;
  const ListKernels& kernels_;
  Ceilings ceilings_;
  std::optional<Watchers> watchers_;
  /// Over all candidates, with B or the ceilings as offsets. Each is made once a block needs it.
  std::unique_ptr<Search> by_availability_, by_ceiling_;
  std::unique_ptr<Search> raised_;
};

}  // namespace affinityprop
