// The fewest clusters is set cover, where a search does far better than messages.

#include "affinityprop/local_search.hpp"
#include "base/common.hpp"
#include "pipeline/rules/rules.hpp"

namespace affinityprop {

Solution solve_for_fewest(Job& job) {
  const Problem& problem = job.unshifted();
  job.begin("covering");
  std::vector<Index> exemplars = fewest_exemplars(problem, job.lists());
  job.begin("refining");
  if (const auto count = static_cast<Index>(exemplars.size())) {
    exemplars = local_search_at_count(problem, exemplars, count, 0, job.lists()).exemplars;
    if (job.options.refine == Refine::swap)
      exemplars = escape_local_optimum(problem, exemplars, job.lists());
  }
  Run run;
  run.converged = true;
  return {0, std::move(run), assign(problem, std::move(exemplars))};
}

}  // namespace affinityprop
