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

/// What both kinds borrow from their engine.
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

/// For a source of dense points. Memory is linear in n.
std::unique_ptr<PlainEntries> recomputed_entries(const ListContext& context);

}  // namespace affinityprop
