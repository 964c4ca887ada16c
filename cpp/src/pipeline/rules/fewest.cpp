// The fewest clusters is set cover, where a search does far better than messages.

#include "affinityprop/local_search.hpp"
#include "base/common.hpp"
#include "pipeline/rules/rules.hpp"

namespace affinityprop {

namespace {

/// Calls `visit` with the hits of every `stride`th point, and returns how many points those are.
template <class Visit>
std::size_t for_some_rows(const Problem& problem, double lowest, Index stride, Visit&& visit) {
  std::vector<Query> queries;
  for (std::int64_t i = stride / 2; i < problem.size(); i += stride)
    queries.push_back({static_cast<Index>(i), 1, std::nextafter(lowest, -kInfinity)});
  make_search(problem.similarity(), problem.candidates(), problem.runtime())
      ->within(queries, [&](std::size_t, Span<Hit> hits) { visit(hits); });
  return queries.size();
}

}  // namespace

double links_per_point(const Problem& problem, double lowest) {
  std::size_t links = 0;
  const std::size_t rows = for_some_rows(problem, lowest, 1 + problem.size() / 128,
                                         [&](Span<Hit> hits) { links += hits.size(); });
  return static_cast<double>(links) / static_cast<double>(rows);
}

std::vector<Index> thinned_candidates(const Problem& problem, double links, double wanted,
                                      Indices kept, std::uint64_t seed) {
  // A column's crowd is counted in the rows that reach it, of which a column meets `wanted` here.
  const double rows_per_column = links * problem.size() / problem.candidates().size();
  const auto stride = static_cast<Index>(std::max(rows_per_column / wanted, 1.0));
  std::vector<Index> crowds(problem.size()), sample(kept.begin(), kept.end());
  for_some_rows(problem, -kInfinity, stride, [&](Span<Hit> hits) {
    for (const Hit& hit : hits) ++crowds[hit.column];
  });
  for (Index k : problem.candidates()) {
    const double rivals = links * crowds[k] * stride / rows_per_column;
    if (uniform(seed, problem.tie_ranks()[k]) * rivals < wanted) sample.push_back(k);
  }
  sample = assign(problem, std::move(sample)).exemplars;
  std::sort(sample.begin(), sample.end());
  return sample;
}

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
