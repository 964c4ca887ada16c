#pragma once

#include "messages/lists/ceilings.hpp"
#include "messages/lists/list_block.hpp"

namespace affinityprop {

/// Finds the rows' top two offers, and decides which entries they track.
///
/// In a stormy iteration a row looks through its list, and searches outside it, for entries that
/// challenge its top two. In calm ones it *watches*: it tracks the few columns whose ceilings bring
/// them above a floor just under its second offer, and then needs to look nowhere else.
class ListOffers {
 public:
  ListOffers(const Problem& problem, Neighbors& lists, const ColumnTerms& terms,
             const Window& window);

  /// `unsure` is the share of the rows that had to look in the last iteration.
  void advance(const RowInput& input, double unsure);

  /// Fills in the offers of the batch's workspace.
  void find(const ListBatch& batch, const RowInput& input);

  /// Lets go of the entries that have stopped challenging, in the rows that do not watch.
  void untrack_idle(ListGroup& group, const GroupOffers& offers) const;

 private:
  /// Ends the watch of each row that a raised ceiling brings a column near.
  void tell_of_raised(const ListBatch& batch) const;
  Indices listed_above(Index row, const double* offsets, double highest, double floor,
                       ListWorkspace& space) const;
  /// Columns matter if their offset in `outside_` brings them above this.
  double floor(const ListGroup& group, int lane, double second) const;
  /// Returns the entry's shortfall.
  double track(const ListBatch& batch, std::size_t g, int lane, Hit entry, Index place) const;
  /// Tracks an entry that could be among its row's top two, and merges its offer in.
  void challenge(const ListBatch& batch, std::size_t g, int lane, Hit entry, Index place) const;
  /// Tracks exactly the past winners and the columns above the floor, unless those are too many.
  void watch(const ListBatch& batch, std::size_t g, int lane, Span<Hit> unlisted) const;

  const Problem& problem_;
  Neighbors& lists_;
  const ColumnTerms& terms_;
  const Window& window_;
  const GroupKernels& kernels_;
  Ceilings ceilings_;
  /// All candidates. The offsets are the ceilings in a calm iteration, and else the availabilities.
  std::unique_ptr<Search> outside_;
};

}  // namespace affinityprop
