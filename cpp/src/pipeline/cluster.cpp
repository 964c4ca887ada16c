// rows → the preference → points → a job → a solution → a clustering of the rows

#include "affinityprop/cluster.hpp"

#include "affinityprop/bound.hpp"
#include "base/common.hpp"
#include "pipeline/preference.hpp"
#include "pipeline/result.hpp"
#include "pipeline/rules/rules.hpp"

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
    add(135.0 * rows);
  }
};

/// One call's state. Solving again at another preference reuses the points and their lists.
class Pipeline {
 public:
  Pipeline(const SimilarityPtr& source, const ClusterOptions& options)
      : options_(checked(source, options)),
        runtime_(*options.runtime),
        memory_(runtime_, source->size()),
        rows_(source, options.weights, runtime_) {
    // Kept messages are returned for every row, though only those with weight pass any.
    if (options.messages.keep_messages &&
        std::count(rows_.weights.begin(), rows_.weights.end(), 0)) {
      memory_.add(16.0 * rows_.size() * rows_.size());
    }
    if (options.constraints.any()) rules_.emplace(options, rows_.size());
  }

  Clustering as_options_ask() {
    if (options_.n_clusters) return for_count(*options_.n_clusters);
    if (rules_ && rules_->wants_fewest()) return for_fewest();
    return options_.preference.empty() ? at_default_preference() : at(options_.preference);
  }

  Clustering at_default_preference() {
    if (options_.on_phase) options_.on_phase("preference");
    make_points(rows_.similarity->traits().sparse ? rows_.unmerged() : rows_.identical());
    const double value =
        quantile_preference(rows_, *points_, options_.preference_quantile.value_or(0.5),
                            options_.messages.seed, runtime_);
    return at(in_unit_of_weights(rows_, value));
  }

  Clustering at(const std::vector<double>& preference) {
    const bool is_common = preference.size() == 1;
    const double shift = is_common ? preference[0] : 0;
    const bool may_lean = is_common && merges_copies() && !options_.constraints.sites;
    const double lean = may_lean ? tie_break(rows_, shift, runtime_) : 0;
    if (rules_) rules_->amend(rows_);
    const std::vector<double> unshifted = by_row(is_common ? std::vector<double>() : preference);
    std::vector<double> leaning = unshifted;
    // Copies that a leaning preference would join may have to stay apart under the true one.
    for (double& value : leaning) value += shift + std::max(lean, 0.0);
    make_job(merges_copies() ? rows_.interchangeable(leaning, 0) : rows_.unmerged(), unshifted);
    Certified found = solved({}, [&](Job& job, std::optional<Index>) {
      Solution solution = is_sampled(options_) ? best_of_sweeps(job, shift + lean, {})
                                               : solve(job, shift + lean, lean != 0);
      solution.shift = shift;
      if (lean != 0)
        solution.assignment = assign(job.shifted(shift), solution.assignment.exemplars);
      return solution;
    });
    return finish(std::move(found), preference);
  }

  Clustering for_count(Index count) {
    if (rules_) rules_->amend(rows_);
    const bool is_common = options_.preference.size() <= 1;
    std::vector<double> unshifted = by_row(is_common ? std::vector<double>() : options_.preference);
    const double highest = *std::max_element(unshifted.begin(), unshifted.end());
    for (double& value : unshifted) value -= highest > -kInfinity ? highest : 0;
    make_job_for_count(count, unshifted);
    Certified found = solved(count, [&](Job& job, std::optional<Index> wanted) {
      return is_sampled(options_) ? best_of_sweeps(job, 0, wanted) : solve_for_count(job, *wanted);
    });
    if (is_common) unshifted = {0};
    for (double& value : unshifted) value += found.solution.shift;
    return finish(std::move(found), std::move(unshifted));
  }

  Clustering for_fewest() {
    rules_->amend(rows_);
    const std::vector<double> preferences = by_row({});
    make_job(rows_.interchangeable(preferences, kLargestMagnitude), preferences);
    Clustering result = finish(solved({}, nullptr), {0});
    result.is_fewest = true;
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

  /// Zeros in the place of none, and -inf outside the candidates.
  std::vector<double> by_row(std::vector<double> preferences) const {
    preferences.resize(rows_.size());
    const Indices named = options_.candidates;
    if (named.empty() && !rules_) return preferences;
    std::vector<double> allowed = preferences;
    if (!named.empty()) allowed.assign(rows_.size(), -kInfinity);
    for (Index k : named) allowed[k] = preferences[k];
    if (rules_) rules_->bar(preferences, allowed);
    const auto is_able = [&](Index k) { return allowed[k] > -kInfinity && rows_.weights[k] > 0; };
    require(named.empty() || std::any_of(named.begin(), named.end(), is_able),
            "candidates has no point with weight and a finite preference");
    return allowed;
  }

  void make_points(Rows::Leaders leaders) {
    if (points_ && points_->leaders == leaders) return;
    job_.reset();
    points_.emplace(rows_, std::move(leaders), gains_from_locality(), runtime_);
  }

  bool gains_from_locality() const {
    const Similarity& source = *rows_.similarity;
    const bool reads_all_rows_alike =
        options_.n_clusters && is_coarse(options_, source, *options_.n_clusters) &&
        !source.traits().indexed && !options_.certify && options_.refine != Refine::swap;
    return !options_.messages.keep_messages && !reads_all_rows_alike;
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
  void make_job_for_count(Index count, const std::vector<double>& preferences) {
    const auto has_enough = [&] {
      return job_->candidates().size() >= static_cast<std::size_t>(count);
    };
    if (merges_copies()) {
      const Constraints& rules = options_.constraints;
      const double outside = rules.outliers ? *rules.min_similarity : -kInfinity;
      make_job(rows_.interchangeable(preferences, rows_.least_gain(preferences, outside)),
               preferences);
      if (has_enough()) return;
    }
    // Copies in a matrix may be rows that match nothing.
    if (!merges_copies() || rows_.similarity->traits().stored)
      make_job(rows_.unmerged(), preferences);
    if (has_enough()) return;
    const bool has_sites = options_.constraints.sites > 0;
    const bool is_barred = job_->candidates().size() < points_->rows.size();
    throw std::invalid_argument(name_of_count(options_, count) + " is more than the " +
                                std::to_string(job_->candidates().size()) +
                                (has_sites   ? " sites that may open"
                                 : is_barred ? " distinct candidates"
                                             : " distinct points with weight"));
  }

  Certified solved(std::optional<Index> count, const Aim& aim) {
    try {
      if (rules_) return rules_->solve(*job_, *points_, count, aim, stopped_);
      Certified found = {aim(*job_, count), {}};
      if (options_.certify) found.upper_bound = upper_bound(*job_, found.solution, count);
      return found;
    } catch (const UnreachablePoint& error) {
      throw UnreachablePoint(points_->rows[error.point]);
    }
  }

  Clustering finish(Certified found, std::vector<double> preference) {
    const Problem problem = job_->shifted(found.solution.shift);
    Clustering result = in_rows(rows_, *points_, problem, std::move(found.solution), options_);
    result.preference = std::move(preference);
    result.upper_bound = found.upper_bound;
    result.stopped = stopped_;
    if (rules_) rules_->restate(rows_, result);
    return result;
  }

  static double upper_bound(Job& job, const Solution& solution, std::optional<Index> count) {
    job.begin("certifying");
    const Problem problem = job.shifted(solution.shift);
    const Assignment& found = solution.assignment;
    if (count == 1) {
      // The medoid is chosen among sums that tie to within this.
      const double best = around_medoid(problem).net_similarity;
      return std::max(best + 1e-12 * std::abs(best), found.net_similarity);
    }
    return relax(problem, found.exemplars, count.has_value(), job.lists()).upper_bound;
  }

  const ClusterOptions& options_;
  Runtime& runtime_;
  RowMemory memory_;
  Rows rows_;
  std::optional<Rules> rules_;
  std::optional<Distinct> points_;
  std::optional<Job> job_;
  bool stopped_ = false;
};

}  // namespace

Clustering cluster(const SimilarityPtr& source, const ClusterOptions& options) {
  return Pipeline(source, options).as_options_ask();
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
