// From a preference to a clustering: messages, the medoid step, and a check against the objective.

#include "base/common.hpp"
#include "objective/single_moves.hpp"
#include "pipeline/finish.hpp"

namespace affinityprop {
namespace {

/// A single move that gains this share of an exemplar's price shows that the messages stopped in a
/// long phase of an oscillation, and not at a fixed point.
constexpr double kFalseStop = 0.5;

bool is_false_stop(const Problem& problem, const Assignment& found, std::uint64_t seed) {
  const SingleMoves best = best_single_moves(problem, found, seed);
  const double gain = std::max({best.add_gain, best.drop_gain, best.swap_gain});
  return gain > std::max(kFalseStop * best.price, 1e-12 * std::abs(found.net_similarity));
}

}  // namespace

std::vector<Index> chosen_by(const Problem& problem, const Run& run) {
  const bool may_have_none = !problem.outside_offers().empty();
  const bool has_none = *std::max_element(run.evidence.begin(), run.evidence.end()) <= 0;
  return may_have_none && has_none ? std::vector<Index>() : exemplars_of(run);
}

Solution solve(Job& job, double shift, bool is_tied) {
  Run run = job.propagate(shift);
  job.begin("refining");
  const Problem problem = job.shifted(shift);
  const auto refined = [&](Assignment found) {
    return job.refines() ? assign(problem, medoids(problem, found.labels)) : found;
  };
  Assignment found = assign(problem, chosen_by(problem, run));
  if (run.converged) found = refined(std::move(found));
  const Options& messages = job.options.messages;
  const bool is_false = run.converged && messages.convergence == Convergence::automatic &&
                        is_false_stop(problem, found, messages.seed);
  const bool is_unfinished = is_false || !run.converged || run.needs_search;
  if (is_unfinished) {
    const std::size_t count = found.exemplars.size();
    found = topped_up(job, problem, std::move(found));
    if (!run.converged || found.exemplars.size() > count) found = refined(std::move(found));
  }
  // After an oscillation, or among ties, the messages are no sure guide.
  if (is_unfinished || job.options.refine == Refine::swap ||
      (job.refines() && (run.oscillated || is_tied))) {
    found = searched(job, shift, std::move(found));
  }
  if (is_unfinished && !job.stopped()) found = at_best_count(job, problem, std::move(found));
  run.oscillated |= is_false;
  return {shift, std::move(run), std::move(found)};
}

}  // namespace affinityprop
