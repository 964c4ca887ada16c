// rows → the preference → points → a job → a solution → a clustering of the rows

#include "affinityprop/cluster.hpp"

#include "affinityprop/bound.hpp"
#include "base/common.hpp"
#include "pipeline/preference.hpp"
#include "pipeline/result.hpp"

namespace affinityprop {
namespace {

const ClusterOptions& checked(const SimilarityPtr& source, const ClusterOptions& options) {
  require(source && options.runtime, "source and runtime must not be null");
  const std::size_t given = options.preference.size();
  require(given <= 1 || given == static_cast<std::size_t>(source->size()),
          "preference must have one value, or one for each point");
  for (double preference : options.preference)
    require(preference < kInfinity, "preference must not be NaN or +inf");
  require(options.n_clusters.value_or(1) > 0, "n_clusters must be positive");
  require_points(options.candidates, source->size(), "candidates must be indices of points");
  const double share = options.sample_share.value_or(1);
  require(options.sample_size.value_or(1) > 0 && share > 0 && share <= 1,
          "a sample must have a positive size, or a share in (0, 1]");
  require(options.sweeps > 0, "sweeps must be positive");
  return options;
}

/// What is kept for each row: its copies, its point, its preferences, and its part of the result.
struct RowMemory : Reservation {
  RowMemory(Runtime& runtime, Index rows) : Reservation(runtime, "its rows", "Raise max_memory.") {
    add(120.0 * rows);
  }
};

/// One call's state. Solving again at another preference reuses the points and their lists.
class Pipeline {
 public:
  Pipeline(const SimilarityPtr& source, const ClusterOptions& options)
      : options_(checked(source, options)),
        runtime_(*options.runtime),
        memory_(runtime_, source->size()),
        rows_(source, options.weights, runtime_) {}

  Clustering at_default_preference() {
    if (options_.on_phase) options_.on_phase("preference");
    make_points(rows_.similarity->traits().sparse ? rows_.unmerged() : rows_.identical());
    const double value = quantile_preference(rows_, *points_, options_.preference_quantile,
                                             options_.messages.seed, runtime_);
    return at(in_unit_of_weights(rows_, value));
  }

  Clustering at(const std::vector<double>& preference) {
    const bool is_common = preference.size() == 1;
    const double shift = is_common ? preference[0] : 0;
    const double lean = is_common && merges_copies() ? tie_break(rows_, shift, runtime_) : 0;
    const std::vector<double> unshifted = by_row(is_common ? std::vector<double>() : preference);
    std::vector<double> leaning = unshifted;
    // Copies that a leaning preference would join may have to stay apart under the true one.
    for (double& value : leaning) value += shift + std::max(lean, 0.0);
    Job& job =
        make_job(merges_copies() ? rows_.interchangeable(leaning, 0) : rows_.unmerged(), unshifted);
    Clustering result = finish(job, {}, [&] {
      Solution solution = is_sampled() ? best_of_sweeps(job, shift + lean, {})
                                       : solve(job, shift + lean, lean != 0);
      solution.shift = shift;
      if (lean != 0)
        solution.assignment = assign(job.shifted(shift), solution.assignment.exemplars);
      return solution;
    });
    result.preference = preference;
    return result;
  }

  Clustering for_count(Index count) {
    const bool is_common = options_.preference.size() <= 1;
    std::vector<double> unshifted = by_row(is_common ? std::vector<double>() : options_.preference);
    const double highest = *std::max_element(unshifted.begin(), unshifted.end());
    for (double& value : unshifted) value -= highest > -kInfinity ? highest : 0;
    Job& job = job_for_count(count, unshifted);
    double shift = 0;
    Clustering result = finish(job, count, [&] {
      Solution solution =
          is_sampled() ? best_of_sweeps(job, 0, count) : solve_for_count(job, count);
      shift = solution.shift;
      return solution;
    });
    result.preference = is_common ? std::vector<double>{0} : unshifted;
    for (double& value : result.preference) value += shift;
    return result;
  }

  std::vector<double> useful_preferences() {
    return useful_shifts(
        make_job(merges_copies() ? rows_.identical() : rows_.unmerged(), by_row({})));
  }

 private:
  bool merges_copies() const {
    return options_.messages.convergence == Convergence::automatic &&
           !options_.messages.keep_messages;
  }
  bool is_sampled() const { return options_.sample_size || options_.sample_share; }

  /// Zeros in the place of none, and -inf outside the candidates.
  std::vector<double> by_row(std::vector<double> preferences) const {
    preferences.resize(rows_.size());
    if (options_.candidates.empty()) return preferences;
    std::vector<double> barred(rows_.size(), -kInfinity);
    for (Index k : options_.candidates) barred[k] = preferences[k];
    const auto is_able = [&](Index k) { return barred[k] > -kInfinity && rows_.weights[k] > 0; };
    require(std::any_of(options_.candidates.begin(), options_.candidates.end(), is_able),
            "candidates has no point with weight and a finite preference");
    return barred;
  }

  void make_points(Rows::Leaders leaders) {
    if (points_ && points_->leaders == leaders) return;
    job_.reset();
    points_.emplace(rows_, std::move(leaders), !options_.messages.keep_messages, runtime_);
  }

  /// `preferences` are by row.
  Job& make_job(Rows::Leaders leaders, const std::vector<double>& preferences) {
    make_points(std::move(leaders));
    const Distinct& points = *points_;
    std::vector<double> own(points.size());
    for (Index k = 0; k < points.size(); ++k) {
      const Index row = points.rows[k];
      const double others = points.weights[k] - rows_.weights[row];
      own[k] = rows_.standing_alone(row, preferences[row]) +
               (others > 0 ? others * rows_.copies.similarity[row] : 0);
    }
    if (job_ && job_->unshifted().preferences() == own) return *job_;
    return job_.emplace(
        Problem(points.similarity, std::move(own), points.weights, points.ranks, options_.runtime),
        points.rows, options_, stopped_);
  }

  /// At a count, copies are split only if that is worth more than adding some other exemplar.
  Job& job_for_count(Index count, const std::vector<double>& preferences) {
    const auto has_enough = [&](const Job& job) {
      return job.candidates().size() >= static_cast<std::size_t>(count);
    };
    if (merges_copies()) {
      Job& job =
          make_job(rows_.interchangeable(preferences, rows_.least_gain(preferences)), preferences);
      if (has_enough(job)) return job;
    }
    // Copies in a matrix may be rows that match nothing.
    if (!merges_copies() || rows_.similarity->traits().stored)
      make_job(rows_.unmerged(), preferences);
    if (has_enough(*job_)) return *job_;
    const bool is_barred = job_->candidates().size() < points_->rows.size();
    throw std::invalid_argument(
        "n_clusters=" + std::to_string(count) + " is more than the " +
        std::to_string(job_->candidates().size()) +
        (is_barred ? " distinct candidates" : " distinct points with weight"));
  }

  template <class Solve>
  Clustering finish(Job& job, std::optional<Index> count, Solve&& find_solution) {
    try {
      Solution solution = find_solution();
      const Problem problem = job.shifted(solution.shift);
      std::optional<double> bound;
      if (options_.certify) bound = upper_bound(job, problem, solution.assignment, count);
      Clustering result = in_rows(rows_, *points_, problem, std::move(solution), options_);
      result.upper_bound = bound;
      result.stopped = stopped_;
      return result;
    } catch (const UnreachablePoint& error) {
      throw UnreachablePoint(points_->rows[error.point]);
    }
  }

  static double upper_bound(Job& job, const Problem& problem, const Assignment& found,
                            std::optional<Index> count) {
    job.begin("certifying");
    if (count == 1 && problem.outside_offers().empty())
      return std::max(around_medoid(problem).net_similarity, found.net_similarity);
    return relax(problem, found.exemplars, count.has_value(), job.lists()).upper_bound;
  }

  const ClusterOptions& options_;
  Runtime& runtime_;
  RowMemory memory_;
  Rows rows_;
  std::optional<Distinct> points_;
  std::optional<Job> job_;
  bool stopped_ = false;
};

}  // namespace

Clustering cluster(const SimilarityPtr& source, const ClusterOptions& options) {
  Pipeline pipeline(source, options);
  if (options.n_clusters) return pipeline.for_count(*options.n_clusters);
  return options.preference.empty() ? pipeline.at_default_preference()
                                    : pipeline.at(options.preference);
}

std::vector<Clustering> cluster_path(const SimilarityPtr& source, const ClusterOptions& options,
                                     std::vector<double> preferences) {
  Pipeline pipeline(source, options);
  if (preferences.empty()) preferences = pipeline.useful_preferences();
  for (double preference : preferences)
    require(std::isfinite(preference), "preferences must be finite");
  // From the top, so that no run carries longer lists than it needs.
  std::vector<Index> order = index_range(0, preferences.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return preferences[a] > preferences[b]; });
  std::vector<Clustering> results(order.size());
  for (Index j : order) results[j] = pipeline.at({preferences[j]});
  return results;
}

}  // namespace affinityprop
