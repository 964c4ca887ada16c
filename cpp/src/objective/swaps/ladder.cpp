#include "objective/swaps/ladder.hpp"

#include "base/common.hpp"
#include "objective/sampling.hpp"
#include "objective/swaps/crossover.hpp"
#include "objective/swaps/shortlist.hpp"

namespace affinityprop {
namespace {

/// A number for each exemplar, and a least total.
struct Quota {
  std::size_t each, least;
  std::size_t of(std::size_t exemplars) const { return std::max(each * exemplars, least); }
};

/// The rows of the first rung, and the candidates of the last.
struct Rungs {
  Quota first_rows, finalists;
  int most_rounds;
};
constexpr Rungs kUsual = {{24, 1024}, {4, 256}, 8}, kQuick = {{4, 384}, {1, 96}, 2};
constexpr std::size_t kGrowth = 3;
/// A round that gains less than this share of the cost is the last.
constexpr double kSmallGain = 2e-4;

constexpr Quota kDetourRows = {48, 1024}, kDetourCandidates = {20, 512};
/// All detours together try about so many candidates of the cheapest kind. An input with fewer
/// rows than this range gets more, and one with more gets fewer.
constexpr double kDetourBudget = 5000, kFewRows = 4000, kManyRows = 5e4, kMostDetours = 16;

class Ladder {
 public:
  Ladder(const Costs& costs, const Summary& summary, std::size_t count, Effort effort,
         std::uint64_t seed)
      : costs_(costs),
        summary_(summary),
        problem_(costs.problem),
        effort_(effort),
        rungs_(effort == Effort::quick ? kQuick : kUsual),
        finalists_(rungs_.finalists.of(count)),
        seed_(seed),
        search_(costs) {}

  CountedExemplars climb(std::vector<Index> exemplars, std::vector<Index> candidates) {
    const std::size_t n = problem_.size(), count = exemplars.size();
    Voters all = Voters::everyone(costs_, std::move(exemplars));
    for (std::size_t rows = rungs_.first_rows.of(count);
         3 * rows < 2 * n && candidates.size() > finalists_ / 2; rows *= kGrowth) {
      Voters voters = sample(all, rows);
      const std::vector<Index> labels = all.labels();
      std::vector<Trial> trials = run(voters, candidates, labels);
      candidates = most_promising(trials, labels, std::max(finalists_, trials.size() / kGrowth));
      all.move_to(voters.exemplars());
    }
    std::vector<Trial> trials = polish(all, std::move(candidates));

    const double budget = kDetourBudget * std::clamp<double>(n, kFewRows, kManyRows) / n;
    const double detours = effort_ == Effort::quick
                               ? 0
                               : std::min(kMostDetours, budget / costs_.dearness() / finalists_);
    const double before_detours = all.total();
    for (int turn = 1; turn <= detours; ++turn) take_best_of(all, detour(all));
    if (all.total() < before_detours) trials = polish(all, beside_exemplars(all, finalists_));
    for (double before = kInfinity; effort_ == Effort::exhaustive && all.total() < before;) {
      before = all.total();
      trials = run(all, problem_.candidates(), all.labels());
    }
    double add_gain = -kInfinity;
    for (const Trial& trial : trials) add_gain = std::max(add_gain, trial.add_gain);
    const double drop_loss = all.cheapest_drop().second;
    return {all.exemplars(), add_gain * costs_.unit(),
            drop_loss < Costs::kHighest / 1e6 ? drop_loss * costs_.unit() : kInfinity};
  }

 private:
  Voters sample(const Voters& all, std::size_t size) {
    return sample_voters(costs_, summary_, all, size, ++seed_);
  }

  /// In a random order, so that each load has candidates for every cluster.
  std::vector<Trial> run(Voters& voters, std::vector<Index> candidates, Indices labels) {
    std::sort(candidates.begin(), candidates.end());
    candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
    shuffle(candidates, ++seed_);
    std::vector<Trial> trials = search_.run(voters, candidates, labels);
    if (first_trials_.empty()) first_trials_ = trials;
    return trials;
  }

  /// Rounds over all rows, each with the best candidates of the last and new ones beside the
  /// exemplars.
  std::vector<Trial> polish(Voters& all, std::vector<Index> candidates) {
    std::vector<bool> is_tried(problem_.size());
    for (int round = 1;; ++round) {
      const double before = all.total();
      for (Index k : candidates) is_tried[k] = true;
      std::vector<Trial> trials = run(all, std::move(candidates), all.labels());
      const double gain = before - all.total();
      const bool has_settled = round > 1 && gain <= kSmallGain * all.payment();
      if (has_settled || round == rungs_.most_rounds) return trials;
      candidates = most_promising(std::move(trials), all.labels(), finalists_ / 2);
      for (Index k : beside_exemplars(all, finalists_ / 2, is_tried)) candidates.push_back(k);
    }
  }

  std::vector<Index> beside_exemplars(const Voters& all, std::size_t size,
                                      const std::vector<bool>& is_tried = {}) const {
    Ranking ranking;
    for (Index k : problem_.candidates()) {
      if (is_tried.empty() || !is_tried[k]) ranking.emplace_back(all.payments()[k].first, k);
    }
    return first_of_each(ranking, all.labels(), size);
  }

  /// A detour moves many exemplars, and even a worse one is usually better somewhere.
  void take_best_of(Voters& all, std::vector<Index> exemplars) {
    Voters other = all;
    other.move_to(std::move(exemplars));
    run(other, beside_exemplars(other, finalists_), other.labels());
    if (other.total() < all.total()) std::swap(all, other);
    exemplars = cross(costs_, all, other);
    if (exemplars == all.exemplars()) return;
    other.move_to(std::move(exemplars));
    if (other.total() < all.total()) std::swap(all, other);
  }

  /// Adds a tenth more exemplars, lets the others make room, and drops the least useful. A fresh
  /// sample of rows judges, whose noise leads further from the last optimum.
  std::vector<Index> detour(const Voters& all) {
    const std::size_t count = all.exemplars().size(), size = kDetourCandidates.of(count);
    const std::vector<Index> labels = all.labels();
    // The best of each cell make good exemplars, and lie everywhere. Half sit each detour out.
    Ranking ranking;
    for (const Trial& trial : first_trials_) {
      if (uniform(seed_, trial.candidate) < 0.5)
        ranking.emplace_back(-trial.best_gain, trial.candidate);
    }
    std::vector<Index> candidates = first_of_each(ranking, summary_.cells, size),
                       exemplars = all.exemplars();
    std::vector<double> odds(problem_.size());
    for (Index k : candidates)
      odds[k] = all.label_of(k) < 0 ? costs_.weight(k) * all.payments()[k].first + 1e-20 : 0;
    for (Index k : draw(problem_, candidates, odds, 1 + count / 10, ++seed_))
      exemplars.push_back(k);
    for (Index k : beside_exemplars(all, finalists_ / 2)) candidates.push_back(k);

    Voters voters = sample(all, std::min(kDetourRows.of(count), labels.size() / 3));
    voters.move_to(std::move(exemplars));
    run(voters, candidates, labels);
    while (voters.exemplars().size() > count) voters.drop(voters.cheapest_drop().first);
    run(voters, candidates, labels);
    return voters.exemplars();
  }

  const Costs& costs_;
  const Summary& summary_;
  const Problem& problem_;
  Effort effort_;
  Rungs rungs_;
  std::size_t finalists_;
  std::uint64_t seed_;
  SwapSearch search_;
  /// They cover every candidate.
  std::vector<Trial> first_trials_;
};

}  // namespace

CountedExemplars climb_ladder(const Costs& costs, const Summary& summary,
                              std::vector<Index> exemplars, std::vector<Index> candidates,
                              Effort effort, std::uint64_t seed) {
  Ladder ladder(costs, summary, exemplars.size(), effort, seed);
  return ladder.climb(std::move(exemplars), std::move(candidates));
}

}  // namespace affinityprop
