// Which preferences are worth trying.

#include "affinityprop/local_search.hpp"
#include "affinityprop/preference_range.hpp"
#include "affinityprop/quantile.hpp"
#include "base/common.hpp"
#include "objective/median.hpp"
#include "pipeline/job.hpp"

namespace affinityprop {
namespace {

constexpr int kPathLength = 20;
/// The best pair of exemplars is estimated from this many points.
constexpr std::size_t kPartners = 128;

/// About how far below `top` the count leaves its minimum. Deeper runs cost the most.
double depth_of_first_split(const Job& job, double top) {
  const Problem& problem = job.unshifted();
  if (preference_range(problem).low == -kInfinity) {
    const double spread =
        top -
        quantile(problem.similarity(), 0, problem.weights(), {}, 0, problem.runtime()).value_or(0);
    const double total = std::accumulate(problem.weights().begin(), problem.weights().end(), 0.0);
    const std::size_t fewest =
        local_search(job.shifted(top - spread * total), {job.candidates()[0]}).size();
    return spread * std::sqrt(total / std::max<std::size_t>(fewest, 1));
  }
  const Assignment single = around_medoid(job.shifted(top));
  std::vector<Index> partners = job.sample(job.candidates(), kPartners);
  partners.push_back(single.exemplars[0]);
  const Problem sampled = job.among(partners).shifted(top);
  const Assignment pair =
      assign(sampled, local_search_at_count(sampled, single.exemplars, 2).exemplars);
  return 0.8 * (pair.net_similarity - single.net_similarity);
}

}  // namespace

/// Spaced by equal ratios of their depth below the largest similarity, as the count is.
std::vector<double> useful_shifts(Job& job) {
  const Problem& problem = job.unshifted();
  std::vector<double> best =
      nearest(problem.similarity(), job.candidates(), job.candidates(), 1, problem.runtime())
          .similarities;
  best.erase(std::remove(best.begin(), best.end(), -kInfinity), best.end());
  if (best.empty()) return {0};
  const auto unless_zero = [](double value, double other) {
    return value != 0 ? std::abs(value) : other;
  };
  const double top = *std::max_element(best.begin(), best.end());
  const double deepest = unless_zero(depth_of_first_split(job, top), unless_zero(top, 1));
  const double weight = median(problem.weights());
  const double shallowest = std::min(
      unless_zero(2 * weight * (top - median(best)), deepest / problem.size()), deepest / 10);
  std::vector<double> shifts;
  for (int j = 0; j < kPathLength; ++j) {
    shifts.push_back(top - deepest * std::pow(shallowest / deepest, j / (kPathLength - 1.0)));
  }
  return shifts;
}

}  // namespace affinityprop
