// A few large clusters. Messages cost n times the size of a cluster, and a count has no textbook
// answer to keep, so they pass over a summary, and swaps over all the points finish the job.

#include "base/common.hpp"
#include "objective/median.hpp"
#include "objective/swaps/ladder.hpp"
#include "pipeline/job.hpp"

namespace affinityprop {
namespace {

/// With fewer points, or smaller clusters, messages among all points are about as fast.
constexpr Index kFewPoints = 600, kSmallCluster = 20;
/// Up to this many, the exact medoid or exact swaps are worth reading every pair for.
constexpr Index kFewForAllPairs = 5000;
constexpr Index kLeastSummary = 128;
constexpr double kBytesPerPoint = 250;
/// As a share of what the median exemplar saves its members.
constexpr double kHeavyLink = 0.4;
constexpr double kManyUnserved = 0.1;

std::optional<Solution> solve_summary(const Job& job, Problem summary, Index count) {
  ClusterOptions options;
  options.messages = job.options.messages;
  options.on_phase = job.options.on_phase;
  // A run reads a pair many times, and a small matrix reads faster than any source.
  const std::size_t size = summary.size();
  std::vector<double> matrix;
  if (size <= kFewPoints) {
    const std::vector<Index> points = index_range(0, size);
    matrix.resize(size * size);
    summary.runtime().parallel_ranges(size, 64, [&](std::size_t first, std::size_t last) {
      summary.similarity().block(Indices(points).slice(first, last - first), points,
                                 &matrix[first * size]);
    });
    summary = Problem(from_matrix<double>({matrix.data(), summary.size(), summary.size()},
                                          summary.runtime()),
                      summary.preferences(), summary.weights(), {}, job.options.runtime)
                  .with_outside_offers(summary.outside_offers());
  }
  Job coarse = job.beside(std::move(summary), options);
  try {
    return count_by_messages(coarse, count);
  } catch (const TooFewExemplars&) {
    return {};
  } catch (const UnreachablePoint&) {
    return {};
  }
}

/// The messages of the summary's points, and NaN for the others.
Run spread_over(Index n, const std::vector<Index>& points, Run run) {
  for (std::vector<double>* values : {&run.evidence, &run.self_responsibility}) {
    std::vector<double> spread(n, std::numeric_limits<double>::quiet_NaN());
    for (std::size_t j = 0; j < std::min(points.size(), values->size()); ++j)
      spread[points[j]] = (*values)[j];
    *values = std::move(spread);
  }
  return run;
}

/// Samples of rows miss a single link that is worth a good part of an exemplar, as among counts or
/// inverse distances. A matrix knows each row's best link, and a function shows some of its heavy
/// ones among those in use. A distance has none.
bool has_heavy_link(const Problem& problem, const Assignment& found) {
  const Similarity::Traits traits = problem.similarity().traits();
  if (!traits.stored && traits.repeatable) return false;
  const std::vector<double> best =
      traits.stored ? problem.similarity().copies(problem.runtime()).similarity : found.similarity;
  std::vector<double> worths(found.exemplars.size());
  const double usual = median(found.similarity);
  double heaviest = 0;
  for (Index i = 0; i < problem.size(); ++i) {
    const Index label = found.labels[i];
    const double weight = problem.weights()[i];
    const bool is_exemplar = label >= 0 && found.exemplars[label] == i;
    if (traits.stored || !is_exemplar) heaviest = std::max(heaviest, weight * (best[i] - usual));
    if (label >= 0 && !is_exemplar)
      worths[label] += weight * (found.similarity[i] - found.second_similarity[i]);
  }
  return heaviest > kHeavyLink * median(std::move(worths));
}

/// Where many points share nothing with any exemplar, as among short texts and small sets, an
/// exemplar's worth lies in a few rows, which samples miss too.
bool has_many_unserved(const Assignment& found) {
  std::vector<double> links = found.similarity;
  for (Index k : found.exemplars) links[k] = kInfinity;
  const double lowest = *std::min_element(links.begin(), links.end());
  std::size_t unserved = 0;
  for (std::size_t i = 0; i < links.size(); ++i)
    unserved += found.labels[i] >= 0 && links[i] == lowest;
  return unserved > kManyUnserved * found.labels.size();
}

}  // namespace

bool is_coarse(const ClusterOptions& options, const Similarity& similarity, Index count) {
  const bool is_textbook = needs_all_messages(options) || options.refine == Refine::none ||
                           options.messages.convergence != Convergence::automatic;
  return !is_textbook && !similarity.traits().sparse &&
         (count > 1 || similarity.size() > kFewForAllPairs) && similarity.size() > kFewPoints &&
         similarity.size() / count >= kSmallCluster;
}

std::optional<Solution> coarse_to_fine(Job& job, Index count, std::vector<Index> candidates) {
  const Problem& problem = job.unshifted();
  const std::uint64_t seed = scramble(job.options.messages.seed);
  const bool is_quick = is_sampled(job.options);
  const Effort effort = is_quick                             ? Effort::quick
                        : job.options.refine == Refine::swap ? Effort::exhaustive
                                                             : Effort::usual;
  const auto size = std::min<std::size_t>(job.candidates().size(),
                                          std::max(kLeastSummary, 4 * count) / (1 + is_quick));

  job.begin("summarising");
  Reservation memory(problem.runtime(), "its summary", "Raise max_memory.");
  memory.add(kBytesPerPoint * problem.size());
  std::optional<Costs> costs(std::in_place, problem, true);
  Summary summary(*costs, size, seed);
  if (costs->blurs(median(summary.neighbour_cost)))
    summary = Summary(costs.emplace(problem, false), size, seed);
  std::optional<Solution> start =
      solve_summary(job, summary.problem(*costs, job.options.runtime), count);
  if (!start) return {};

  CountedExemplars found =
      climb_ladder(*costs, summary, take(summary.points, start->assignment.exemplars),
                   std::move(candidates), effort, seed);
  costs.reset();
  const double shift = found.drop_loss < kInfinity && found.add_gain > -kInfinity
                           ? -(found.add_gain + found.drop_loss) / 2
                           : start->shift;
  Assignment assignment = assign(job.shifted(shift), std::move(found.exemplars));
  if (assignment.exemplars.size() != static_cast<std::size_t>(count)) return {};
  if (effort == Effort::exhaustive) {
    assignment = assign(job.shifted(shift), swapped_at_count(job, std::move(assignment.exemplars)));
  } else if (effort == Effort::usual &&
             ((problem.size() <= kFewForAllPairs && has_many_unserved(assignment)) ||
              has_heavy_link(problem, assignment))) {
    found = local_search_at_count(problem, assignment.exemplars, count, 0, job.lists());
    assignment = assign(job.shifted(shift), std::move(found.exemplars));
  }
  return Solution{shift, spread_over(problem.size(), summary.points, std::move(start->run)),
                  std::move(assignment)};
}

}  // namespace affinityprop
