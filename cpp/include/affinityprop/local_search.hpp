#pragma once

#include <memory>
#include <stdexcept>
#include <vector>

#include "affinityprop/neighbors.hpp"
#include "affinityprop/problem.hpp"

namespace affinityprop {

/// Adds, drops and swaps exemplars until no single such move raises the net similarity. Give
/// `neighbors` to reuse lists.
std::vector<Index> local_search(const Problem& problem, std::vector<Index> exemplars,
                                std::shared_ptr<Neighbors> neighbors = nullptr);

/// No set of that many exemplars was found that gives every point a link to one. The message says
/// whether none exists.
struct TooFewExemplars : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

struct CountedExemplars {
  std::vector<Index> exemplars;
  /// What the best further exemplar would add to the net similarity, and what dropping the least
  /// useful one would take from it; -inf and +inf where there is no such move.
  double add_gain, drop_loss;
};

/// Adds or drops exemplars until there are `count`, then swaps them until no swap gains more than
/// `tolerance` times the median worth of an exemplar to its cluster.
CountedExemplars local_search_at_count(const Problem& problem, std::vector<Index> exemplars,
                                       Index count, double tolerance = 0,
                                       std::shared_ptr<Neighbors> neighbors = nullptr);

/// As few exemplars as a search can find that give every point a link to one, or an outside offer.
std::vector<Index> fewest_exemplars(const Problem& problem,
                                    std::shared_ptr<Neighbors> neighbors = nullptr);

/// Tries changes of many exemplars at once, each followed by swaps, and returns the best set of as
/// many that it met. `exemplars` are distinct, and reach every point.
std::vector<Index> escape_local_optimum(const Problem& problem, std::vector<Index> exemplars,
                                        std::shared_ptr<Neighbors> neighbors = nullptr);

}  // namespace affinityprop
