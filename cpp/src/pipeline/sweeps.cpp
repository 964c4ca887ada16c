// Leveraged clustering: messages go only to a sample of candidate exemplars.

#include "affinityprop/local_search.hpp"
#include "base/common.hpp"
#include "pipeline/finish.hpp"

namespace affinityprop {
namespace {

/// Repeats the medoid step with every candidate allowed, which makes up for a coarse sample.
Solution among_members(const Job& job, Solution solution) {
  Assignment& found = solution.assignment;
  if (job.refines()) found = after_medoid_steps(job.shifted(solution.shift), std::move(found));
  return solution;
}

Solution first_sweep(Job& job, double shift, std::optional<Index> count,
                     const std::vector<Index>& sample) {
  // Adds candidates for the points whose links miss the whole sample.
  const Similarity::Traits traits = job.unshifted().similarity().traits();
  Job& sampled = job.kept_among(
      traits.stored || !traits.repeatable ? assign(job.unshifted(), sample).exemplars : sample);
  if (!count) return solve(sampled, shift);
  if (static_cast<std::size_t>(*count) > sampled.candidates().size()) {
    throw std::invalid_argument("n_clusters=" + std::to_string(*count) + " is more than the " +
                                std::to_string(sampled.candidates().size()) +
                                " distinct candidates");
  }
  try {
    return solve_for_count(sampled, *count);
  } catch (const TooFewExemplars& error) {
    throw std::invalid_argument(
        error.what() + std::string(" from these candidates; more candidates may need fewer"));
  }
}

}  // namespace

Solution best_of_sweeps(Job& job, double shift, std::optional<Index> count) {
  const ClusterOptions& options = job.options;
  const std::vector<Index>& candidates = job.candidates();
  const double wanted = options.sample_size ? *options.sample_size
                                            : std::round(*options.sample_share * candidates.size());
  const auto size = static_cast<std::size_t>(std::clamp<double>(wanted, 1, candidates.size()));
  if (count && is_coarse(options, job.unshifted().similarity(), *count) &&
      size >= static_cast<std::size_t>(*count)) {
    const std::size_t all_sweeps = size * options.sweeps;
    if (auto solution = coarse_to_fine(job, *count, job.sample(candidates, all_sweeps)))
      return std::move(*solution);
  }
  Solution best = among_members(job, first_sweep(job, shift, count, job.sample(candidates, size)));
  for (int sweep = 1; sweep < options.sweeps && !job.stopped(); ++sweep) {
    std::vector<Index> kept = best.assignment.exemplars, others;
    std::sort(kept.begin(), kept.end());
    std::set_difference(candidates.begin(), candidates.end(), kept.begin(), kept.end(),
                        std::back_inserter(others));
    std::vector<Index> sample = job.sample(others, size - std::min(kept.size(), size / 2), sweep);
    sample.insert(sample.end(), kept.begin(), kept.end());
    Job& sampled = job.kept_among(sample);
    Solution next = among_members(
        job, count ? finish_at_count(sampled, best.shift, sampled.propagate(best.shift), kept)
                   : solve(sampled, shift));
    if (next.assignment.net_similarity > best.assignment.net_similarity) best = std::move(next);
  }
  return best;
}

}  // namespace affinityprop
