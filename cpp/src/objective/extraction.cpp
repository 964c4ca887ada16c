#include "affinityprop/extraction.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

/// Sums of `count` similarities that are this close differ by rounding alone. A constant added to
/// the similarities and the preference does not make real differences count as ties.
double tie_tolerance(double sum, double count, double preference) {
  const double stake = std::abs(sum - count * preference);
  return std::clamp(1e-9 * stake, 0x1p-51 * std::abs(sum), 1e-12 * std::abs(sum));
}

void sort_by_rank(const Problem& problem, std::vector<Index>& points) {
  const std::vector<Index>& ranks = problem.tie_ranks();
  std::sort(points.begin(), points.end(), [&](Index a, Index b) {
    return std::make_pair(ranks[a], a) < std::make_pair(ranks[b], b);
  });
}

/// Exemplars to add so that every point in `stranded` has one.
std::vector<Index> rescuers(const Problem& problem, const std::vector<Index>& stranded) {
  std::vector<Index> added, barred;
  for (Index i : stranded) (problem.preferences()[i] > -kInfinity ? added : barred).push_back(i);
  if (barred.empty()) return added;
  std::vector<Index> candidates = problem.candidates();
  sort_by_rank(problem, candidates);
  const Nearest best = nearest(problem.similarity(), barred, candidates, 1, problem.runtime());
  for (std::size_t j = 0; j < barred.size(); ++j) {
    if (best.positions[j] < 0) throw UnreachablePoint(barred[j]);
    added.push_back(candidates[best.positions[j]]);
  }
  return added;
}

}  // namespace

Nearest nearest(const Similarity& similarity, Indices rows, Indices columns, int count,
                Runtime& runtime) {
  require(count > 0, "count must be positive");
  require_points(rows, similarity.size(), "a row's index is out of range");
  const std::vector<Index> position_of = positions_of(columns, similarity.size());
  const std::unique_ptr<Search> search = make_search(similarity, columns, runtime);
  Nearest result = {std::vector<Index>(rows.size() * count, -1),
                    std::vector<double>(rows.size() * count, -kInfinity)};
  std::vector<Query> queries;
  queries.reserve(rows.size());
  for (Index i : rows) queries.push_back({i, 1, -kInfinity, kInfinity, count});
  const auto keep_best = [&](std::size_t query, std::vector<Hit>& hits) {
    const std::size_t kept = std::min<std::size_t>(count, hits.size());
    std::partial_sort(hits.begin(), hits.begin() + kept, hits.end(), [&](Hit a, Hit b) {
      if (a.similarity != b.similarity) return a.similarity > b.similarity;
      return position_of[a.column] < position_of[b.column];
    });
    for (std::size_t j = 0; j < kept; ++j) {
      result.positions[query * count + j] = position_of[hits[j].column];
      result.similarities[query * count + j] = hits[j].similarity;
    }
  };
  search->within_parallel(queries, keep_best, runtime);
  return result;
}

std::vector<Index> exemplars_of(const Run& run) {
  const std::vector<double>& ranking = run.self_responsibility;
  require(!ranking.empty() && ranking.size() == run.evidence.size(), "run holds no messages");
  std::vector<Index> exemplars;
  for (std::size_t k = 0; k < ranking.size(); ++k) {
    if (run.evidence[k] > 0) exemplars.push_back(static_cast<Index>(k));
  }
  if (!exemplars.empty()) return exemplars;
  return {static_cast<Index>(std::max_element(ranking.begin(), ranking.end()) - ranking.begin())};
}

Membership membership(const Similarity& similarity, Indices rows, Indices exemplars, Indices labels,
                      Runtime& runtime) {
  require(labels.empty() || labels.size() == rows.size(),
          "labels must have one value for each row");
  const Nearest best = nearest(similarity, rows, exemplars, 2, runtime);
  const std::vector<Index> label_of = positions_of(exemplars, similarity.size());
  Membership result = {std::vector<Index>(rows.size()), std::vector<double>(rows.size()),
                       std::vector<double>(rows.size())};
  // For each label, the rows that have it though another exemplar is more similar.
  std::vector<std::vector<Index>> strays(labels.empty() ? 0 : exemplars.size());
  for (std::size_t j = 0; j < rows.size(); ++j) {
    const Index own = label_of[rows[j]], first = best.positions[2 * j];
    const Index label = result.labels[j] = own >= 0 ? own : labels.empty() ? first : labels[j];
    require(label < static_cast<Index>(exemplars.size()), "a label is out of range");
    result.similarity[j] = own >= 0 ? 0 : label == first ? best.similarities[2 * j] : -kInfinity;
    result.second_similarity[j] = best.similarities[2 * j + (label == first)];
    if (own < 0 && label >= 0 && label != first) strays[label].push_back(static_cast<Index>(j));
  }
  for (std::size_t label = 0; label < strays.size(); ++label) {
    std::vector<Index> points;
    for (Index j : strays[label]) points.push_back(rows[j]);
    std::vector<double> values(points.size());
    if (!points.empty()) similarity.block(points, exemplars.slice(label, 1), values.data());
    for (std::size_t j = 0; j < values.size(); ++j) result.similarity[strays[label][j]] = values[j];
  }
  return result;
}

Assignment assign(const Problem& problem, std::vector<Index> exemplars, Indices labels) {
  const Index n = problem.size();
  require_points(exemplars, n, "an exemplar's index is out of range");
  for (Index k : exemplars) {
    require(problem.preferences()[k] > -kInfinity, "an exemplar has a preference of -inf");
  }
  if (labels.empty()) {
    sort_by_rank(problem, exemplars);
    exemplars.erase(std::unique(exemplars.begin(), exemplars.end()), exemplars.end());
  }
  Assignment result = {
      membership(problem.similarity(), index_range(0, n), exemplars, labels, problem.runtime()),
      {}};
  std::vector<Index> stranded;
  for (Index i = 0; i < n; ++i) {
    Index& label = result.labels[i];
    double &own = result.similarity[i], &second = result.second_similarity[i];
    const double weight = problem.weights()[i], outside = problem.outside_offer(i);
    if (label >= 0 && exemplars[label] == i) {
      result.net_similarity += own = problem.preferences()[i];
    } else if (labels.empty() ? outside > weight * own : label < 0) {
      label = -1;
      second = std::max(second, std::exchange(own, outside / weight));
      result.net_similarity += outside;
    } else {
      result.net_similarity += weight * own;
    }
    if (label >= 0) second = std::max(second, outside / weight);
    if (own == -kInfinity) stranded.push_back(i);
  }
  if (!stranded.empty()) {
    for (Index k : rescuers(problem, stranded)) exemplars.push_back(k);
    return assign(problem, std::move(exemplars));
  }
  result.exemplars = std::move(exemplars);
  return result;
}

std::vector<Index> medoids(const Problem& problem, Indices labels) {
  require(labels.size() == static_cast<std::size_t>(problem.size()),
          "labels must have one value for each point");
  const Index last = *std::max_element(labels.begin(), labels.end());
  require(last < problem.size(), "a label is out of range");
  std::vector<std::vector<Index>> clusters(std::max(last + 1, 0));
  for (Index i = 0; i < problem.size(); ++i) {
    if (labels[i] >= 0) clusters[labels[i]].push_back(i);
  }

  std::vector<Index> chosen(clusters.size());
  const auto choose = [&](const std::vector<Index>& members) {
    require(!members.empty(), "labels must run from 0 without gaps");
    const std::vector<double> preferences = take(problem.preferences(), members);
    std::vector<double> sums(members.size());
    if (members.size() > 1) {
      problem.similarity().column_sums(members, problem.weights(), preferences, sums.data(),
                                       problem.runtime());
    }
    // Relative to the best preference, so that a huge one does not swallow the sums.
    const double base = *std::max_element(preferences.begin(), preferences.end());
    for (std::size_t j = 0; j < members.size(); ++j) sums[j] += preferences[j] - base;
    const double best = *std::max_element(sums.begin(), sums.end());
    require(best > -kInfinity, "a cluster has no member that could be its exemplar");
    const double tolerance = tie_tolerance(best, members.size() - 1.0, base);
    Index medoid = -1;
    for (std::size_t j = 0; j < members.size(); ++j) {
      if (sums[j] < best - tolerance) continue;
      const std::vector<Index>& ranks = problem.tie_ranks();
      if (medoid < 0 || ranks[members[j]] < ranks[medoid]) medoid = members[j];
    }
    return medoid;
  };
  const std::size_t grain = 1 + 256 * clusters.size() / labels.size();
  problem.runtime().parallel_ranges(clusters.size(), grain,
                                    [&](std::size_t first, std::size_t last) {
                                      for (std::size_t label = first; label < last; ++label)
                                        chosen[label] = choose(clusters[label]);
                                    });
  return chosen;
}

}  // namespace affinityprop
