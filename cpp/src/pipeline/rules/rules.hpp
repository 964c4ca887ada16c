#pragma once

// Constraints reach the messages, local search and the bound as outside offers and forbidden links.
// Sizes cannot, and are met afterwards.

#include "pipeline/job.hpp"

namespace affinityprop {

/// Finds exemplars for a job: at a preference, or so many.
using Aim = std::function<Solution(Job&, std::optional<Index> count)>;

struct Certified {
  Solution solution;
  std::optional<double> upper_bound;
};

class Rules {
 public:
  /// Refuses what cannot work, as far as the options and the number of rows show it.
  Rules(const ClusterOptions& options, Index rows);

  /// Whether the options ask for the fewest clusters that keep the limit.
  bool wants_fewest() const;

  /// Makes points of the rows without weight, which the rules bind too, and keeps apart the copies
  /// that the rules tell apart. Doing so twice is harmless.
  void amend(Rows& rows) const;

  /// Bars customers and rows without weight in `allowed`, and gives fixed rows back their `given`
  /// preferences.
  void bar(const std::vector<double>& given, std::vector<double>& allowed) const;

  /// Solves a job that knows nothing of the rules, under them. Without an `aim` it finds the fewest
  /// clusters.
  Certified solve(const Job& job, const Distinct& points, std::optional<Index> count,
                  const Aim& aim, bool& stopped) const;

  /// Takes out of a result what only served to pose the problem.
  void restate(const Rows& rows, Clustering& result) const;

  bool is_site(Index row) const { return row >= customers_; }
  bool is_fixed(Index row) const { return is_fixed_[row]; }

 private:
  bool is_weightless(Index row) const;
  void check_sizes() const;

  const ClusterOptions& options_;
  const Constraints& constraints_;
  /// The rows that are not sites.
  Index customers_;
  std::vector<bool> is_fixed_;
};

/// "n_clusters=3", or as `choose_sites` has it.
std::string name_of_count(const ClusterOptions& options, Index count);

/// What `aim` finds at the job's opening costs, refined as suits sites.
Solution solve_for_sites(Job& job, const std::vector<bool>& is_site, const Aim& aim);

/// About how many links a point has to the problem's candidates, from `lowest` up.
double links_per_point(const Problem& problem, double lowest);

/// A sample of the candidates, thinner where they are dense, that leaves a point about `wanted` of
/// its `links` and never none. It includes `kept`.
std::vector<Index> thinned_candidates(const Problem& problem, double links, double wanted,
                                      Indices kept, std::uint64_t seed);

/// As few exemplars as keep a problem's forbidden links, and then the best so many.
Solution solve_for_fewest(Job& job);

}  // namespace affinityprop
