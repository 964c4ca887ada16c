#include "pipeline/finish.hpp"

#include "affinityprop/local_search.hpp"
#include "base/common.hpp"
#include "objective/lists.hpp"
#include "objective/sampling.hpp"
#include "objective/single_moves.hpp"

namespace affinityprop {
namespace {

constexpr Index kFewClusters = 20;

/// Medoid steps end at this many, or once one gains less than this share of what all have gained.
constexpr int kMostMedoidSteps = 20;
constexpr double kLeastShare = 0.02;

/// A search among samples tries this many points for each cluster in a round, and ends once a round
/// gains less for each than this share of an exemplar's price.
constexpr std::size_t kTried = 24;
constexpr double kLeastGain = 2e-3;

/// Half go by weight, and half by what they lack of the best served point.
std::vector<double> odds_of_gain(const Problem& problem, const Assignment& found) {
  std::vector<double> odds = found.similarity;
  for (Index k : found.exemplars) odds[k] = -kInfinity;
  const double top = *std::max_element(odds.begin(), odds.end());
  const std::vector<double>& weights = problem.weights();
  for (Index k : found.exemplars) odds[k] = top;
  for (Index i = 0; i < problem.size(); ++i) odds[i] = weights[i] * (top - odds[i]);
  const double mean = std::accumulate(odds.begin(), odds.end(), 0.0) /
                      std::accumulate(weights.begin(), weights.end(), 0.0);
  for (Index i = 0; i < problem.size(); ++i) odds[i] += weights[i] * mean;
  return odds;
}

/// Drops a random half of the exemplars that are not worth their price, for as long as that pays.
Assignment thinned(const Job& job, const Problem& problem, Assignment best) {
  for (std::uint64_t turn = 0;; ++turn) {
    const std::vector<double> gains = drop_gains(problem, best);
    std::vector<Index> kept, spare;
    for (std::size_t c = 0; c < gains.size(); ++c)
      (gains[c] > 0 ? spare : kept).push_back(best.exemplars[c]);
    if (spare.size() < 2) break;
    for (Index k : job.sample(spare, spare.size() / 2, turn)) kept.push_back(k);
    Assignment halved = assign(problem, std::move(kept));
    if (halved.net_similarity <= best.net_similarity) break;
    best = std::move(halved);
  }
  return best;
}

/// Tries the search for a count, at this one and, among few clusters, at others while that gains.
Assignment as_for_counts(const Job& job, const Problem& problem, Assignment best) {
  ClusterOptions options;
  options.runtime = job.options.runtime;
  options.messages.seed = job.options.messages.seed;
  Job quiet = job.beside(job.unshifted(), options);
  const auto gains_at = [&](Index count) {
    std::optional<Solution> found;
    if (count > 0 && is_coarse(options, problem.similarity(), count))
      found = coarse_to_fine(quiet, count, job.candidates());
    if (!found) return false;
    Assignment other = assign(problem, std::move(found->assignment.exemplars));
    const bool gains = other.net_similarity > best.net_similarity;
    if (gains) best = std::move(other);
    return gains;
  };
  const auto count = static_cast<Index>(best.exemplars.size());
  gains_at(count);
  for (Index step : {-1, 1}) {
    for (Index other = count + step; other <= kFewClusters && gains_at(other);) other += step;
  }
  return best;
}

}  // namespace

Assignment after_medoid_steps(const Problem& problem, Assignment best) {
  const double first = best.net_similarity;
  for (int step = 0; step < kMostMedoidSteps; ++step) {
    const double last = best.net_similarity;
    best = assign(problem, medoids(problem, best.labels));
    if (best.net_similarity - last <= kLeastShare * (best.net_similarity - first)) break;
  }
  return best;
}

Assignment topped_up(const Job& job, const Problem& problem, Assignment best) {
  for (std::uint64_t draw = 0;; ++draw) {
    std::vector<Index> exemplars = job.sample(job.candidates(), best.exemplars.size() + 4, draw);
    exemplars.insert(exemplars.end(), best.exemplars.begin(), best.exemplars.end());
    Assignment doubled = assign(problem, std::move(exemplars));
    if (doubled.net_similarity <= best.net_similarity) return best;
    best = std::move(doubled);
  }
}

Assignment at_best_count(Job& job, const Problem& problem, Assignment best) {
  const auto count = static_cast<Index>(best.exemplars.size());
  if (count > kFewClusters || has_long_lists(problem, effective_count(best.labels))) return best;
  const std::vector<Index> start = best.exemplars;
  const std::vector<double> gains = drop_gains(problem, best);
  const bool may_drop = count > 1 && *std::max_element(gains.begin(), gains.end()) > -kInfinity;
  for (Index other : {count - 1, count + 1}) {
    if (other < count ? !may_drop : other > static_cast<Index>(job.candidates().size())) continue;
    const CountedExemplars moved = local_search_at_count(problem, start, other, 0, job.lists());
    Assignment found = assign(problem, local_search(problem, moved.exemplars, job.lists()));
    if (found.net_similarity > best.net_similarity) best = std::move(found);
  }
  return best;
}

Assignment searched(Job& job, double shift, Assignment best) {
  const Problem problem = job.shifted(shift);
  const bool may_sample = job.options.refine != Refine::swap && has_long_lists(problem, 1);
  if (may_sample) best = thinned(job, problem, std::move(best));
  std::uint64_t seed = scramble(job.options.messages.seed);
  while (may_sample && has_long_lists(problem, effective_count(best.labels))) {
    const double last = best.net_similarity;
    const std::size_t count = best.exemplars.size();
    std::vector<Index> tried =
        draw(problem, job.candidates(), odds_of_gain(problem, best), kTried * (count + 1), ++seed);
    tried.insert(tried.end(), best.exemplars.begin(), best.exemplars.end());
    best = after_medoid_steps(
        problem, assign(problem, local_search(job.among(tried).shifted(shift), best.exemplars)));
    const double enough = last + kLeastGain * count * best_single_moves(problem, best, seed).price;
    if (best.net_similarity > enough) continue;
    tried.insert(tried.end(), best.exemplars.begin(), best.exemplars.end());
    Job sampled = job.among(tried);
    best = after_medoid_steps(problem,
                              at_best_count(sampled, sampled.shifted(shift), std::move(best)));
    if (best.net_similarity > enough) continue;
    if (problem.similarity().traits().indexed) return best;
    best = as_for_counts(job, problem, std::move(best));
    break;
  }
  return assign(problem, local_search(problem, std::move(best.exemplars), job.lists()));
}

}  // namespace affinityprop
