// Each round offers the best move around every cluster, and makes all those that do not interfere.

#include "affinityprop/local_search.hpp"

#include <optional>

#include "affinityprop/bound.hpp"
#include "objective/cover.hpp"
#include "objective/median.hpp"
#include "objective/move_tables.hpp"

namespace affinityprop {
namespace {

/// A gain below this share of the terms that made it may be rounding.
constexpr double kRounding = 1e-12;

/// A point that the relaxation opens this far is worth trying as an exemplar.
constexpr double kPromising = 0.25;
/// A detour goes to a count this many times the wanted one, swaps there roughly, and comes back.
constexpr double kDetours[] = {1.3, 0.8}, kDetourTolerance = 0.03;

constexpr Move kNoMove = {-kInfinity, -1, -1};

using Moves = std::vector<Move>;

Moves best_first(Moves moves) {
  std::stable_sort(moves.begin(), moves.end(), [](Move a, Move b) { return a.gain > b.gain; });
  return moves;
}

/// What `propose(exemplar, cluster)` offers for each cluster.
template <class Propose>
Moves proposals(const Problem& problem, const MoveTables& tables, Indices exemplars,
                Propose&& propose) {
  Moves moves(exemplars.size());
  const std::size_t grain = 1 + 2048 * exemplars.size() / problem.size();
  problem.runtime().parallel_ranges(moves.size(), grain, [&](std::size_t first, std::size_t last) {
    for (std::size_t j = first; j < last; ++j) {
      moves[j] = propose(exemplars[j], tables.cluster(exemplars[j]));
    }
  });
  const auto is_none = [](Move move) { return move.added < 0 && move.dropped < 0; };
  moves.erase(std::remove_if(moves.begin(), moves.end(), is_none), moves.end());
  return moves;
}

Moves adds(const Problem& problem, const MoveTables& tables) {
  return proposals(problem, tables, tables.heads(), [&](Index, const Cluster& cluster) {
    Move best = kNoMove;
    for (Index k : cluster.members) {
      if (tables.add_gain(k) > best.gain) best = {tables.add_gain(k), k, -1};
    }
    return best;
  });
}

Moves drops(const Problem& problem, const MoveTables& tables) {
  return proposals(
      problem, tables, tables.exemplars(), [&](Index exemplar, const Cluster& cluster) {
        return cluster.penalty == kInfinity ? kNoMove
                                            : Move{-cluster.loss - cluster.penalty, -1, exemplar};
      });
}

/// Swaps for a column that some member of the cluster would use.
Moves near_swaps(const Problem& problem, const MoveTables& tables) {
  return proposals(
      problem, tables, tables.exemplars(), [&](Index exemplar, const Cluster& cluster) {
        Move best = {0, -1, -1};
        for (const Interest& interest : cluster.interests) {
          const double loss =
              cluster.loss + (interest.rescued < cluster.stranded ? cluster.penalty : 0);
          const double gain = tables.add_gain(interest.column) + interest.relief - loss;
          if (gain > best.gain) best = {gain, interest.column, exemplar};
        }
        return best;
      });
}

/// Pairs the best adds with the cheapest drops. A pair gains at least the sum of its halves.
Moves far_swaps(const Problem& problem, const MoveTables& tables) {
  Moves pairs = best_first(adds(problem, tables));
  const Moves halves = best_first(drops(problem, tables));
  pairs.resize(std::min(pairs.size(), halves.size()));
  for (std::size_t j = 0; j < pairs.size(); ++j) {
    pairs[j] = {pairs[j].gain + halves[j].gain, pairs[j].added, halves[j].dropped};
  }
  return pairs;
}

using MoveKind = Moves (*)(const Problem&, const MoveTables&);

/// Makes moves of these kinds until none gains more than `least_gain`.
void climb(const Problem& problem, MoveTables& tables, std::initializer_list<MoveKind> kinds,
           double least_gain) {
  const auto gains = [&](Move move) {
    double size = move.dropped < 0 ? 0 : tables.cluster(move.dropped).magnitude;
    if (move.added >= 0) {
      size += std::abs(tables.add_gain(move.added)) + std::abs(problem.preferences()[move.added]) +
              std::abs(tables.standing(move.added).value);
    }
    return move.gain > std::max(least_gain, kRounding * size);
  };
  for (Moves moves;; moves.clear()) {
    for (MoveKind kind : kinds) {
      const Moves offered = kind(problem, tables);
      std::copy_if(offered.begin(), offered.end(), std::back_inserter(moves), gains);
    }
    if (moves.empty()) return;
    const double before = tables.net_similarity();
    tables.make(best_first(moves));
    // A source that rounds differently each time could offer false gains in a circle.
    if (!problem.similarity().traits().repeatable && tables.net_similarity() <= before) return;
  }
}

/// False if every exemplar is some point's only one before `count` is reached.
bool resize(const Problem& problem, MoveTables& tables, std::size_t count) {
  for (std::size_t size; (size = tables.exemplars().size()) != count;) {
    Moves moves = best_first(size < count ? adds(problem, tables) : drops(problem, tables));
    if (moves.empty()) return false;
    moves.resize(std::min(moves.size(), size < count ? count - size : size - count));
    tables.make(moves);
  }
  return true;
}

/// The median of what an exemplar saves the other members of its cluster.
double median_worth(const MoveTables& tables) {
  std::vector<double> worths;
  for (Index e : tables.exemplars()) worths.push_back(tables.cluster(e).worth);
  return median(std::move(worths));
}

double best_gain(Moves moves) { return moves.empty() ? -kInfinity : best_first(moves)[0].gain; }

/// The points that are open furthest: `count` of them, or all the promising ones.
std::vector<Index> rounded(const Problem& problem, const std::vector<double>& openings,
                           Index count) {
  std::vector<Index> points = problem.candidates();
  std::stable_sort(points.begin(), points.end(),
                   [&](Index a, Index b) { return openings[a] > openings[b]; });
  points.erase(std::find_if(points.begin() + count, points.end(),
                            [&](Index k) { return openings[k] < kPromising; }),
               points.end());
  return points;
}

}  // namespace

std::vector<Index> local_search(const Problem& problem, std::vector<Index> exemplars,
                                std::shared_ptr<Neighbors> neighbors) {
  neighbors = lists_for(problem, std::move(neighbors));
  MoveTables tables(problem, *neighbors, std::move(exemplars));
  climb(problem, tables, {adds, drops, near_swaps}, 0);
  return tables.exemplars();
}

CountedExemplars local_search_at_count(const Problem& problem, std::vector<Index> exemplars,
                                       Index count, double tolerance,
                                       std::shared_ptr<Neighbors> neighbors) {
  require(count > 0 && static_cast<std::size_t>(count) <= problem.candidates().size(),
          "n_clusters must be between 1 and the number of points that may be exemplars");
  require(tolerance >= 0, "tolerance must not be negative");
  neighbors = lists_for(problem, std::move(neighbors));
  std::optional<MoveTables> tables(std::in_place, problem, *neighbors, std::move(exemplars));
  if (!resize(problem, *tables, count)) {
    tables.emplace(problem, *neighbors,
                   Cover(problem, *neighbors).shrink(tables->exemplars(), count));
    resize(problem, *tables, count);
  }
  const double least_gain = tolerance > 0 ? tolerance * median_worth(*tables) : 0;
  climb(problem, *tables, {near_swaps, far_swaps}, least_gain);
  return {tables->exemplars(), best_gain(adds(problem, *tables)),
          -best_gain(drops(problem, *tables))};
}

std::vector<Index> fewest_exemplars(const Problem& problem, std::shared_ptr<Neighbors> neighbors) {
  neighbors = lists_for(problem, std::move(neighbors));
  return Cover(problem, *neighbors).smallest(assign(problem, {}).exemplars);
}

std::vector<Index> escape_local_optimum(const Problem& problem, std::vector<Index> exemplars,
                                        std::shared_ptr<Neighbors> neighbors) {
  neighbors = lists_for(problem, std::move(neighbors));
  const Relaxed relaxed = relax(problem, exemplars, true, neighbors);
  const auto count = static_cast<Index>(exemplars.size());
  Assignment best = assign(problem, std::move(exemplars));
  const auto attempt = [&](std::vector<Index> start, Index by_way_of) {
    if (relaxed.upper_bound - best.net_similarity <= 1e-9 * std::abs(best.net_similarity)) return;
    try {
      if (by_way_of != count) {
        start =
            local_search_at_count(problem, start, by_way_of, kDetourTolerance, neighbors).exemplars;
      }
      Assignment found =
          assign(problem, local_search_at_count(problem, start, count, 0, neighbors).exemplars);
      if (found.net_similarity > best.net_similarity) best = std::move(found);
    } catch (const TooFewExemplars&) {
      // Forbidden links close this way, and the best so far stands.
    }
  };
  attempt(rounded(problem, relaxed.openings, count), count);
  for (double factor : kDetours) {
    const double size = factor > 1 ? std::ceil(factor * count) : std::floor(factor * count);
    attempt(best.exemplars,
            static_cast<Index>(std::clamp<double>(size, 1, problem.candidates().size())));
  }
  return best.exemplars;
}

}  // namespace affinityprop
