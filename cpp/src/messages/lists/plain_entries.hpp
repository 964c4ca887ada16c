#pragma once

#include "messages/lists/list_group.hpp"

namespace affinityprop {

/// The messages as they would be without bonuses: the bulk of the support, and the shortfalls of
/// the entries that are not tracked. Threads may work on different blocks at once.
class PlainEntries {
 public:
  /// Stands for the place of an entry that is not in its row's list.
  static constexpr Index kUnlisted = -1;

  virtual ~PlainEntries() = default;

  /// Comes first in each of a block's iterations.
  virtual void begin(const ListBlock& block) = 0;

  /// The shortfall, up to date, of an entry of group g that has never won its row.
  virtual double shortfall(const ListBlock& block, std::size_t g, int lane, Hit entry,
                           Index place) const = 0;

  /// Once M is updated, adds the positive plain responsibilities into `support` and their columns
  /// to the block's pages. Returns the bytes that it holds for the block.
  virtual std::size_t add_support(ListBlock& block, int thread, double* support) = 0;
};

/// What all kinds borrow from their engine.
struct ListContext {
  const Problem& problem;
  Neighbors& lists;
  const ColumnTerms& terms;
  const ColumnHistory& history;
  std::size_t blocks;
};

/// Lists hold every positive responsibility, with a shortfall for each. That is n times the size of
/// a cluster.
std::unique_ptr<PlainEntries> stored_entries(const ListContext& context);

/// Stores no shortfall, and replays one from the start of the run. Memory is linear in n.
class ReplayedEntries : public PlainEntries, protected ListContext {
 public:
  explicit ReplayedEntries(const ListContext& context) : ListContext(context), pasts_(blocks) {}

  double shortfall(const ListBlock& block, std::size_t g, int lane, Hit entry, Index) const final {
    // Nothing sinks before the first iteration's support.
    if (pasts_[block.number].empty()) return 0;
    Tracked entries = {};
    pasts_[block.number][g].replay(block.groups[g].mean_best, history, 0, entry.column,
                                   same_lanes(entry.similarity), entries);
    return entries.shortfall.lane[lane];
  }

 protected:
  /// Comes in every iteration, once M is updated. Returns the bytes of the block's past.
  std::size_t keep_past(const ListBlock& block) {
    std::vector<RowHistory>& pasts = pasts_[block.number];
    pasts.resize(block.groups.size());
    std::size_t bytes = 0;
    for (std::size_t g = 0; g < pasts.size(); ++g) {
      if (history.ends_epoch()) pasts[g].keep(block.groups[g].mean_best, history);
      bytes += sizeof(RowHistory) + pasts[g].bytes();
    }
    return bytes;
  }

 private:
  std::vector<std::vector<RowHistory>> pasts_;
};

/// Groups of dense points recompute their similarities together. Any other source is searched.
std::unique_ptr<PlainEntries> recomputed_entries(const ListContext& context);
std::unique_ptr<PlainEntries> searched_entries(const ListContext& context);

}  // namespace affinityprop
