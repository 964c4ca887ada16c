#pragma once

// A block of rows that follow lists, and what a thread needs to take it through an iteration.

#include "base/platform.hpp"
#include "messages/lists/list_group.hpp"
#include "messages/support.hpp"

namespace affinityprop {

/// Enough to fill the batches of a search.
inline constexpr std::size_t kGroupsAtOnce = 64;

inline ListView view_of(const Neighbors::List& list) {
  return {list.columns.data(), list.similarities.data(), static_cast<Index>(list.columns.size())};
}

AFFINITYPROP_INLINE void prefetch_list(const Neighbors::List& list, std::size_t length) {
  length = std::min(length, list.columns.size());
  prefetch(list.similarities.data(), length);
  prefetch(list.columns.data(), length);
}

/// A listed entry whose responsibility has been positive in this window. Copied out of the lists,
/// these make one short stream for a block.
struct ActiveEntry {
  double similarity;
  Index column;
  /// Counted from the block's first.
  Index row;
};

struct alignas(64) ListBlock {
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

struct alignas(64) ListWorkspace {
  explicit ListWorkspace(Index n) : support(padded(n)), mean_best(rows_per_block(n)), tracked(n) {}

  GroupOffers offers[kGroupsAtOnce] = {};
  std::vector<double> support, mean_best;
  Marks tracked;
  std::vector<Lanes> added;
  std::vector<Index> places;
  std::vector<Query> queries;
  std::vector<Neighbors::Request> requests;
};

/// Consecutive groups on their way through an iteration.
struct ListBatch {
  std::pair<std::size_t, int> locate(Index row) const {
    return {(row - groups->first_row) / kGroupRows, (row - groups->first_row) % kGroupRows};
  }

  ListGroup* groups;
  std::size_t size;
  ListBlock& block;
  ListWorkspace& space;
};

}  // namespace affinityprop
