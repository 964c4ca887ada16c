#pragma once

#include "objective/swaps/voters.hpp"

namespace affinityprop {

/// Some candidates that lie near all the points, each standing for the *cell* of those nearest it.
struct Summary {
  /// Draws `size` candidates in rounds, each from where the earlier ones serve worst.
  Summary(const Costs& costs, std::size_t size, std::uint64_t seed);

  /// The problem among the summary's points, which come first. Each has the weight of its cell's
  /// candidates, and one more point has that of the cell's barred points, if there are any.
  Problem problem(const Costs& costs, std::shared_ptr<Runtime> runtime) const;

  std::vector<Index> points;
  /// For each point of the whole problem: its cell, its cost there, and its least to any other
  /// point of the summary than itself.
  std::vector<Index> cells;
  std::vector<float> cost, neighbour_cost;
  /// Those points in the order of their cells.
  std::vector<Index> by_cell;
};

/// About `size` of the rows of `all`, which stand for them: evenly from the cells, and more of
/// those that pay more or have a small cluster.
Voters sample_voters(const Costs& costs, const Summary& summary, const Voters& all,
                     std::size_t size, std::uint64_t seed);

}  // namespace affinityprop
