// Sites with opening costs. A site's own row says nothing about its customers, so local search
// takes the place of the medoid step.

#include "affinityprop/local_search.hpp"
#include "base/common.hpp"
#include "pipeline/rules/rules.hpp"

namespace affinityprop {
namespace {

/// Messages cost the customers times the sites around each open one. Where there are many of both,
/// a sample tells how many sites to open, if it gives each of them enough customers.
constexpr Index kManyCustomers = 15000, kSampledCustomers = 5000, kEnoughPerSite = 40;

/// All the sites, and customers at even steps of their summed weight.
Problem with_sampled_customers(const Problem& problem, const std::vector<bool>& is_site,
                               std::shared_ptr<Runtime> runtime) {
  double total = 0, sum = 0.5;
  for (Index i = 0; i < problem.size(); ++i) total += is_site[i] ? 0 : problem.weights()[i];
  const double step = total / kSampledCustomers;
  std::vector<Index> points;
  std::vector<double> weights, offers;
  for (Index i = 0; i < problem.size(); ++i) {
    double weight = problem.weights()[i];
    if (!is_site[i]) {
      const double before = std::floor(sum);
      weight = step * (std::floor(sum += weight / step) - before);
    }
    if (weight == 0) continue;
    points.push_back(i);
    weights.push_back(weight);
    offers.push_back(problem.outside_offer(i) / problem.weights()[i] * weight);
  }
  return Problem(problem.similarity().select(points), take(problem.preferences(), points),
                 std::move(weights), {}, std::move(runtime))
      .with_outside_offers(std::move(offers));
}

}  // namespace

Solution solve_for_sites(Job& job, const std::vector<bool>& is_site, const Aim& aim) {
  const auto searched = [&](Job& each, Solution found) {
    if (!each.refines()) return found;
    const Problem problem = each.shifted(found.shift);
    found.assignment =
        assign(problem, local_search(problem, found.assignment.exemplars, each.lists()));
    return found;
  };
  const Problem& problem = job.unshifted();
  const bool is_swapped = job.options.refine == Refine::swap;
  if (std::count(is_site.begin(), is_site.end(), false) > kManyCustomers &&
      is_coarse(job.options, problem.similarity(), 2)) {
    // This names any customer without a site by its number here, and not by that in the sample.
    assign(problem, job.candidates());
    Job sample =
        job.beside(with_sampled_customers(problem, is_site, job.options.runtime), job.options);
    const Solution rough = searched(sample, aim(sample, {}));
    const auto count = static_cast<Index>(rough.assignment.exemplars.size());
    if (count > 0 && count * kEnoughPerSite <= kSampledCustomers) {
      try {
        Solution found = solve_for_count(job, count);
        found.shift = rough.shift;
        found.assignment = assign(job.shifted(rough.shift), found.assignment.exemplars);
        return is_swapped ? searched(job, std::move(found)) : found;
      } catch (const TooFewExemplars&) {
        // The sample missed customers that forbidden links keep from its sites.
      }
    }
  }
  return is_swapped ? aim(job, {}) : searched(job, aim(job, {}));
}

}  // namespace affinityprop
