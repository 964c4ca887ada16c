// The *whole* problem has the limit, and the offers of outliers and sites. Its *free* part is what
// is left to decide once the fixed exemplars have become outside offers too.

#include "affinityprop/bound.hpp"
#include "affinityprop/limit.hpp"
#include "affinityprop/local_search.hpp"
#include "base/common.hpp"
#include "objective/sizes/sizes.hpp"
#include "pipeline/rules/rules.hpp"

namespace affinityprop {
namespace {

/// The links within a limit are stored if there are up to this many a point.
constexpr double kFewLinks = 256;
/// A cover needs its links stored. Beyond this many, it chooses among a sample of the candidates.
constexpr double kMostCoverLinks = 8e6, kCoverLinksPerPoint = 64;

class Attempt {
 public:
  Attempt(const Rules& rules, const Job& job, const Distinct& points, std::optional<Index> count,
          bool& stopped)
      : rules_(rules),
        options_(job.options),
        constraints_(options_.constraints),
        plain_(job.unshifted()),
        points_(points),
        fixed_(take(points.of_row, constraints_.fixed)),
        copies_(constraints_.has_sizes() ? plain_.similarity().copies(plain_.runtime()) : Copies()),
        count_(count),
        lowest_(constraints_.min_similarity ? lowest_link(*constraints_.min_similarity)
                                            : -kInfinity),
        stopped_(stopped) {}

  Certified solve(const Aim& aim) {
    const bool forbids = lowest_ > -kInfinity && (!constraints_.outliers || !aim);
    const bool may_store = forbids || (lowest_ > -kInfinity && !options_.propagator);
    const double enough =
        aim ? kFewLinks : std::max(kMostCoverLinks / plain_.size(), kCoverLinksPerPoint);
    const bool is_surely_few =
        plain_.similarity().traits().sparse || plain_.candidates().size() <= enough;
    const double per_point = may_store && !is_surely_few ? links_per_point(plain_, lowest_) : 0;
    // Outliers need no link forbidden, but few links are faster stored, unless workers are to help.
    const bool is_stored = may_store && per_point <= enough;
    SimilarityPtr links = points_.similarity;
    if (is_stored) {
      links = stored_links(plain_.candidates());
    } else if (forbids) {
      links = limited(links, lowest_);
    }
    const Problem whole = whole_problem(links, constraints_.outliers);

    std::optional<Solution> found;
    if (!aim) {
      Problem cover = for_cover(links);
      if (!is_stored)
        cover = among(cover,
                      thinned_candidates(cover, per_point, enough, fixed_, options_.messages.seed));
      found = solve_free(cover, [](Job& job, auto) { return solve_for_fewest(job); });
    } else if (forbids && !is_stored) {
      // A wide limit often holds anyway, and the fastest engines know no forbidden links.
      found = solve_free(whole_problem(points_.similarity, false), aim);
      if (!stopped_ && !keeps_limit(found->assignment)) found.reset();
    }
    if (!found) found = solve_free(whole, aim);

    const Problem shifted = Job(whole, {}, options_, stopped_).shifted(found->shift);
    found->assignment = assign(shifted, joined(found->assignment.exemplars));
    if (count_ && found->assignment.exemplars.size() != static_cast<std::size_t>(*count_))
      throw TooFewExemplars(": the fixed ones do not reach every point");
    if (constraints_.has_sizes()) found->assignment = sized(shifted, found->assignment, !aim);

    std::optional<double> bound;
    if (options_.certify) {
      // The bound holds for the problem as it was asked, and not as it was solved.
      if ((forbids && !is_stored) || constraints_.has_sizes())
        pose_free(aim || constraints_.has_sizes() ? whole : for_cover(links));
      bound = upper_bound(shifted, *found, count_ || !aim);
    }
    return {std::move(*found), bound};
  }

 private:
  bool is_site(Index point) const { return rules_.is_site(points_.rows[point]); }
  bool is_fixed(Index point) const { return rules_.is_fixed(points_.rows[point]); }

  SimilarityPtr stored_links(Indices columns) const {
    if (options_.on_phase) options_.on_phase("linking");
    return within_limit(plain_.similarity(), lowest_, plain_.runtime(), columns);
  }

  Problem among(const Problem& problem, Indices candidates) const {
    if (candidates.empty()) return problem;
    std::vector<double> preferences(problem.size(), -kInfinity);
    for (Index k : candidates) preferences[k] = problem.preferences()[k];
    return Problem(stored_links(candidates), std::move(preferences), problem.weights(),
                   problem.tie_ranks(), options_.runtime)
        .with_outside_offers(problem.outside_offers());
  }

  Problem whole_problem(SimilarityPtr links, bool has_outliers) const {
    const Problem problem(std::move(links), plain_.preferences(), plain_.weights(),
                          plain_.tie_ranks(), options_.runtime);
    if (!has_outliers && !constraints_.sites) return problem;
    std::vector<double> offers(problem.size(), -kInfinity);
    for (Index i = 0; i < problem.size(); ++i) {
      if (has_outliers) offers[i] = problem.weights()[i] * lowest_;
      if (is_site(i)) offers[i] = 0;
    }
    return problem.with_outside_offers(std::move(offers));
  }

  /// Only a point with no link at all may be an outlier, or else no clusters would be fewest.
  Problem for_cover(const SimilarityPtr& links) const {
    const Problem problem = whole_problem(links, constraints_.outliers);
    if (!constraints_.outliers) return problem;
    const Nearest best =
        nearest(*links, index_range(0, problem.size()), problem.candidates(), 1, problem.runtime());
    std::vector<double> offers = problem.outside_offers();
    for (Index row = 0; row < static_cast<Index>(points_.of_row.size()); ++row) {
      const Index i = points_.of_row[row];
      const bool has_copy = points_.rows[i] != row && problem.preferences()[i] > -kInfinity;
      if (!is_site(i) && (has_copy || best.positions[i] >= 0)) offers[i] = -kInfinity;
    }
    return problem.with_outside_offers(std::move(offers));
  }

  /// Sets `free_`, which stays empty if only the fixed points may be exemplars.
  void pose_free(const Problem& whole) {
    const Index n = whole.size();
    std::vector<double> preferences = whole.preferences(), offers = whole.outside_offers();
    std::vector<Index> candidates, idle;
    for (Index k : whole.candidates()) {
      if (!is_fixed(k)) candidates.push_back(k);
    }
    for (Index i = 0; i < n; ++i) {
      if (is_fixed(i) || is_site(i)) idle.push_back(i);
    }
    free_.reset();
    if (candidates.empty() || count_ == static_cast<Index>(fixed_.size())) return;
    if (!fixed_.empty()) {
      const Nearest best =
          nearest(whole.similarity(), index_range(0, n), fixed_, 1, whole.runtime());
      offers.resize(n, -kInfinity);
      for (Index i = 0; i < n; ++i)
        offers[i] = std::max(offers[i], whole.weights()[i] * best.similarities[i]);
    }
    // These points join nothing, as their offers match their best links.
    const Nearest best = nearest(whole.similarity(), idle, candidates, 1, whole.runtime());
    for (std::size_t j = 0; j < idle.size(); ++j) {
      const Index i = idle[j];
      offers[i] = std::max(whole.weights()[i] * best.similarities[j], 0.0);
      preferences[i] = is_fixed(i) ? -kInfinity : preferences[i] + offers[i];
    }
    // Workers know the source, and not a limit on it.
    const bool is_source = &whole.similarity() == &plain_.similarity();
    free_.emplace(
        whole.with_preferences(std::move(preferences)).with_outside_offers(std::move(offers)),
        is_source ? points_.rows : std::vector<Index>(), options_, stopped_);
  }

  /// Sizes keep copies apart, but as rival exemplars they would only make the messages oscillate.
  Problem with_one_candidate_among_copies(const Problem& whole) const {
    std::vector<double> preferences = whole.preferences();
    std::vector<bool> has_candidate(whole.size());
    auto left = static_cast<Index>(whole.candidates().size());
    for (Index k : whole.candidates()) {
      const bool may_join = copies_.similarity[k] > -kInfinity && copies_.similarity[k] >= lowest_;
      if (has_candidate[copies_.first[k]] && may_join && !is_fixed(k) && left > count_.value_or(0))
        preferences[k] = -kInfinity, --left;
      has_candidate[copies_.first[k]] = true;
    }
    return whole.with_preferences(std::move(preferences));
  }

  Solution solve_free(const Problem& whole, const Aim& aim) {
    pose_free(constraints_.has_sizes() ? with_one_candidate_among_copies(whole) : whole);
    std::optional<Index> count = count_;
    if (count) *count -= static_cast<Index>(fixed_.size());
    if (free_ && constraints_.sites && !count && !rules_.wants_fewest()) {
      std::vector<bool> sites(whole.size());
      for (Index i = 0; i < whole.size(); ++i) sites[i] = is_site(i);
      return solve_for_sites(*free_, sites, aim);
    }
    if (free_) return aim(*free_, count);
    require(!options_.messages.keep_messages,
            "keep_messages has nothing to keep, as every exemplar is fixed");
    // Nothing is left to decide. At a count, the preference is one at which nothing would open.
    Solution solution = {0, {}, assign(whole, fixed_)};
    solution.run.converged = true;
    for (Index i = 0; count && i < whole.size(); ++i) {
      if (!is_fixed(i))
        solution.shift -= whole.weights()[i] * std::abs(solution.assignment.similarity[i]);
    }
    return solution;
  }

  std::vector<Index> joined(std::vector<Index> exemplars) const {
    exemplars.insert(exemplars.end(), fixed_.begin(), fixed_.end());
    return exemplars;
  }

  bool keeps_limit(const Assignment& found) const {
    std::vector<bool> is_exemplar(plain_.size());
    for (Index k : joined(found.exemplars)) is_exemplar[k] = true;
    for (Index i = 0; i < plain_.size(); ++i) {
      if (!is_exemplar[i] && !is_site(i) && found.similarity[i] < lowest_) return false;
    }
    return true;
  }

  Assignment sized(const Problem& problem, const Assignment& start, bool is_fewest) const {
    if (options_.on_phase) options_.on_phase("sizing");
    Sizes sizes = {constraints_.min_size.value_or(0),
                   std::min(constraints_.max_size.value_or(problem.size()), problem.size()),
                   {},
                   {},
                   copies_.first};
    for (Index i = 0; i < problem.size(); ++i) {
      sizes.is_fixed.push_back(is_fixed(i));
      sizes.is_site.push_back(is_site(i));
    }
    require_room_for_sizes(problem, sizes);
    const SizedSearch search = {is_fewest ? SizedSearch::fewest
                                : count_  ? SizedSearch::same
                                          : SizedSearch::any,
                                options_.refine == Refine::swap, options_.messages.seed};
    SizedClusters found = search_within_sizes(problem, sizes, start, search);
    if (found.breaches > 0) {
      throw std::invalid_argument(
          "no clustering was found that keeps min_size and max_size together with the other rules "
          "and any forbidden links, though one may exist: the nearest is off by " +
          std::to_string(found.breaches) + " of the points. Loosen a rule, or allow outliers");
    }
    std::vector<Index> exemplars = found.exemplars;
    std::sort(exemplars.begin(), exemplars.end(),
              [&](Index a, Index b) { return points_.rows[a] < points_.rows[b]; });
    const std::vector<Index> label_of = positions_of(exemplars, problem.size());
    for (Index& label : found.labels) label = label < 0 ? -1 : label_of[found.exemplars[label]];
    return assign(problem, std::move(exemplars), found.labels);
  }

  /// The candidates, and each point's links, may prove the sizes impossible.
  void require_room_for_sizes(const Problem& problem, const Sizes& sizes) const {
    if (constraints_.outliers) return;
    const Index members = problem.size() - constraints_.sites;
    const std::vector<Index>& candidates = problem.candidates();
    if (1.0 * candidates.size() * sizes.most < members) {
      throw std::invalid_argument("max_size=" + std::to_string(sizes.most) + " leaves the " +
                                  std::to_string(candidates.size()) +
                                  " possible exemplars no room for all " + std::to_string(members));
    }
    if (sizes.least < 2 || !problem.similarity().traits().sparse) return;
    std::vector<Query> queries;
    for (Index i = 0; i < problem.size(); ++i) {
      if (!is_site(i)) queries.push_back({i, 1, -kInfinity});
    }
    const auto search = make_search(problem.similarity(), candidates, problem.runtime());
    std::vector<Index> reach(problem.size());
    for (Index k : candidates) reach[k] = !is_site(k);
    search->within(queries, [&](std::size_t, Span<Hit> hits) {
      for (const Hit& hit : hits) ++reach[hit.column];
    });
    search->within(queries, [&](std::size_t j, Span<Hit> hits) {
      const auto is_large = [&](Hit hit) { return reach[hit.column] >= sizes.least; };
      const Index i = queries[j].row;
      if (reach[i] >= sizes.least || std::any_of(hits.begin(), hits.end(), is_large)) return;
      throw std::invalid_argument(
          "min_size=" + std::to_string(sizes.least) + " cannot be met: no exemplar that point " +
          std::to_string(points_.rows[i]) +
          " can reach is within reach of that many. Loosen a rule, or allow outliers");
    });
  }

  /// The whole and its free part differ by a constant, so their gaps are the same. Sizes only lower
  /// what can be reached.
  double upper_bound(const Problem& whole, const Solution& found, bool same_count) {
    if (options_.on_phase) options_.on_phase("certifying");
    std::vector<Index> exemplars;
    for (Index k : found.assignment.exemplars) {
      if (!is_fixed(k)) exemplars.push_back(k);
    }
    const double unsized = assign(whole, found.assignment.exemplars).net_similarity;
    if (!free_ || (same_count && exemplars.empty())) return unsized;
    const Problem free = free_->shifted(found.shift);
    const double bound = relax(free, exemplars, same_count, free_->lists()).upper_bound;
    return unsized + (bound - assign(free, exemplars).net_similarity);
  }

  const Rules& rules_;
  const ClusterOptions& options_;
  const Constraints& constraints_;
  const Problem& plain_;
  const Distinct& points_;
  std::vector<Index> fixed_;
  /// Among the points, which only sizes keep from merging.
  Copies copies_;
  std::optional<Index> count_;
  /// The lowest similarity that a link may have.
  double lowest_;
  bool& stopped_;
  std::optional<Job> free_;
};

}  // namespace

Certified Rules::solve(const Job& job, const Distinct& points, std::optional<Index> count,
                       const Aim& aim, bool& stopped) const {
  require(
      aim || !(options_.messages.keep_messages || options_.sample_size || options_.sample_share),
      "a limit alone asks for the fewest clusters, which passes no messages to keep or to "
      "sample: give a preference or n_clusters, or drop keep_messages and candidates");
  const bool has_limit = constraints_.min_similarity.has_value();
  try {
    return Attempt(*this, job, points, count, stopped).solve(aim);
  } catch (const UnreachablePoint& error) {
    if (!has_limit && !constraints_.sites) throw;
    const std::string row = std::to_string(points.rows[error.point]);
    throw std::invalid_argument(
        (constraints_.sites
             ? "customer " + row + " has no site"
             : "point " + row + " may not be an exemplar, and has no point that may") +
        (has_limit ? " within the limit: widen that, or pass outliers=True" : " that it may use"));
  } catch (const TooFewExemplars& error) {
    const std::string message = error.what();
    const std::size_t fixed = constraints_.fixed.size();
    const bool has_others = fixed > 0 && fixed < static_cast<std::size_t>(*count);
    throw TooFewExemplars(name_of_count(options_, *count) + " is too few" +
                          (has_limit ? " for the limit" : "") + message.substr(message.find(": ")) +
                          (has_others ? ", beside the " + std::to_string(fixed) + " fixed" : ""));
  }
}

}  // namespace affinityprop
