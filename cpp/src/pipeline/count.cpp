// Exactly k clusters: a search for the preference, finished by local search.

#include "affinityprop/local_search.hpp"
#include "affinityprop/preference_range.hpp"
#include "base/common.hpp"
#include "objective/lists.hpp"
#include "pipeline/job.hpp"

namespace affinityprop {
namespace {

constexpr int kMostRuns = 3;
/// Local search closes a miss of one cluster, or of this share, at far less cost than another run.
constexpr double kNearEnough = 0.05;
/// The draft ignores swaps that gain less than this share of an exemplar's worth.
constexpr double kRough = 0.03;
/// The count falls about as this power of the shift's depth below the highest useful one.
constexpr double kUsualExponent = 0.7;
constexpr double kWidestPlateau = 16;

/// The shift `top - depth`.
struct Guess {
  double top, depth;
};

/// Between the shifts at which an add and a drop would pay. Above `highest`, all stand alone.
Guess first_guess(double highest, double adding, double dropping) {
  // Nothing is gained deeper in a wide plateau, and a huge penalty would make it very deep.
  if (adding < highest)
    dropping = std::max(dropping, highest - kWidestPlateau * (highest - adding));
  double low = kInfinity, high = -kInfinity;
  for (double value : {highest, adding, dropping}) {
    if (std::isfinite(value)) low = std::min(low, value), high = std::max(high, value);
  }
  if (high < low) low = high = 0;
  const double spread = high > low ? high - low : high != 0 ? std::abs(high) : 1;
  if (adding == kInfinity) return {high + 2 * spread, spread};
  const double top = high + 1e-3 * spread;
  if (dropping == -kInfinity) return {top, 2 * spread};
  return {top, std::sqrt(top - adding) * std::sqrt(top - dropping)};
}

/// The logarithms of a run's depth, and of its count over the wanted one.
struct Trial {
  double depth, excess;
};

double next_depth(const std::vector<Trial>& trials) {
  const Trial *too_many = nullptr, *too_few = nullptr;
  for (const Trial& trial : trials) (trial.excess > 0 ? too_many : too_few) = &trial;
  if (too_many && too_few) {
    const double share =
        std::clamp(too_many->excess / (too_many->excess - too_few->excess), 0.2, 0.8);
    return std::exp(too_many->depth + share * (too_few->depth - too_many->depth));
  }
  // Steps double until they cross the target, which takes them over a plateau.
  const double step = trials.back().excess / kUsualExponent * (1 << (trials.size() - 1));
  return std::exp(trials.back().depth + std::clamp(step, -1.5, 1.5));
}

/// The shift and run that came nearest to `count`, by secants on logarithmic scales.
std::pair<double, Run> search(Job& job, Index count, Guess guess) {
  std::vector<Trial> trials;
  std::pair<double, Run> best;
  double best_miss = kInfinity;
  for (int turn = 0; turn < (job.is_summary() ? 1 : kMostRuns); ++turn) {
    Run run = job.propagate(guess.top - guess.depth);
    const auto found = static_cast<double>(exemplars_of(run).size());
    const double excess = std::log(found / count);
    const bool is_last = !run.converged || job.stopped() ||
                         std::abs(found - count) <= std::max(1.0, kNearEnough * count);
    if (turn == 0 || job.stopped() || (run.converged && std::abs(excess) < best_miss)) {
      best = {guess.top - guess.depth, std::move(run)};
      best_miss = std::abs(excess);
    }
    if (is_last) break;
    trials.push_back({std::log(guess.depth), excess});
    guess.depth = next_depth(trials);
  }
  return best;
}

/// The best single exemplar is the medoid, which takes no messages and no lists.
std::optional<Solution> single_cluster(const Job& job) {
  const double low = preference_range(job.unshifted()).low;
  if (low == -kInfinity) return {};
  Run run;
  run.converged = true;
  return Solution{low, std::move(run), around_medoid(job.shifted(low))};
}

}  // namespace

Assignment around_medoid(const Problem& problem) {
  return assign(problem, medoids(problem, std::vector<Index>(problem.size())));
}

Solution count_by_messages(Job& job, Index count) {
  const Problem& problem = job.unshifted();
  // A quick draft shows whether the count is possible, and what an exemplar is worth there.
  job.begin("drafting");
  const CountedExemplars draft = local_search_at_count(problem, job.sample(job.candidates(), count),
                                                       count, kRough, job.lists());
  auto [shift, run] =
      search(job, count, first_guess(highest_shift(problem), -draft.add_gain, -draft.drop_loss));
  return finish_at_count(job, shift, std::move(run), draft.exemplars);
}

Solution solve_for_count(Job& job, Index count) {
  const Problem& problem = job.unshifted();
  if (is_coarse(job.options, problem.similarity(), count)) {
    if (std::optional<Solution> solution = coarse_to_fine(job, count, job.candidates()))
      return std::move(*solution);
  }
  if (count == 1 && !needs_all_messages(job.options) && problem.outside_offers().empty()) {
    if (std::optional<Solution> single = single_cluster(job)) return std::move(*single);
  }
  return count_by_messages(job, count);
}

std::vector<Index> swapped_at_count(Job& job, std::vector<Index> exemplars) {
  const Problem& problem = job.unshifted();
  const auto count = static_cast<Index>(exemplars.size());
  exemplars = local_search_at_count(problem, std::move(exemplars), count, 0, job.lists()).exemplars;
  if (has_long_lists(problem, effective_count(assign(problem, exemplars).labels))) return exemplars;
  return escape_local_optimum(problem, std::move(exemplars), job.lists());
}

Solution finish_at_count(Job& job, double shift, Run run, const std::vector<Index>& draft) {
  job.begin("refining");
  // At a fixed count the shift decides nothing, and would only cost the sums digits.
  const Problem& problem = job.unshifted();
  const auto count = static_cast<Index>(draft.size());
  const Assignment chosen = assign(problem, run.converged ? chosen_by(problem, run) : draft);
  std::vector<Index> best = job.refines() ? medoids(problem, chosen.labels) : chosen.exemplars;
  if (job.refines() || best.size() != draft.size() || !run.converged || run.needs_search) {
    try {
      best = local_search_at_count(problem, best, count, 0, job.lists()).exemplars;
    } catch (const TooFewExemplars&) {
      best = local_search_at_count(problem, draft, count, 0, job.lists()).exemplars;
    }
  }
  if (job.options.refine == Refine::swap) best = swapped_at_count(job, std::move(best));
  return {shift, std::move(run), assign(job.shifted(shift), std::move(best))};
}

}  // namespace affinityprop
