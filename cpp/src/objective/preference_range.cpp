#include "affinityprop/preference_range.hpp"

#include "affinityprop/extraction.hpp"
#include "base/common.hpp"

namespace affinityprop {
namespace {

/// Rows between two checks of whether a pair can still win. A multiple of kLanes.
constexpr std::size_t kStretch = 128, kLanes = 8;

/// Each point's weighted similarity to its best candidate, for the given `rows`; -inf for the rest.
std::vector<double> best_links(const Problem& problem, Indices rows) {
  const Nearest best =
      nearest(problem.similarity(), rows, problem.candidates(), 1, problem.runtime());
  std::vector<double> links(problem.size(), -kInfinity);
  for (std::size_t j = 0; j < rows.size(); ++j)
    links[rows[j]] = problem.weights()[rows[j]] * best.similarities[j];
  return links;
}

/// A point answers for its copies, each of which would meet all the others as ties.
std::vector<double> best_links_of_all(const Problem& problem) {
  std::vector<Index> first = problem.similarity().copies(problem.runtime()).first, rows;
  const auto terms = [&](Index i) {
    return std::pair(problem.weights()[i], problem.preferences()[i] > -kInfinity);
  };
  for (Index i = 0; i < problem.size(); ++i) {
    if (first[i] == i || terms(first[i]) != terms(i)) rows.push_back(first[i] = i);
  }
  return take(best_links(problem, rows), first);
}

double highest_shift(const Problem& problem, const std::vector<double>& row_maxima) {
  double highest = -kInfinity;
  for (Index k : problem.candidates()) {
    const double option = std::max(row_maxima[k], problem.outside_offer(k));
    highest = std::max(highest, option - problem.preferences()[k]);
  }
  return highest;
}

double best_single_sum(const Problem& problem) {
  const std::vector<double>& preferences = problem.preferences();
  std::vector<double> sums(problem.size());
  problem.similarity().column_sums(index_range(0, problem.size()), problem.weights(), preferences,
                                   sums.data(), problem.runtime());
  double best = -kInfinity;
  for (Index k : problem.candidates()) best = std::max(best, sums[k] + preferences[k]);
  return best;
}

/// As if each point but the two exemplars had its most similar candidate.
double pair_sum_bound(const Problem& problem, const std::vector<double>& row_maxima) {
  const std::vector<double>& preferences = problem.preferences();
  std::vector<Index> order = problem.candidates();
  std::partial_sort(order.begin(), order.begin() + 2, order.end(), [&](Index a, Index b) {
    return preferences[a] - row_maxima[a] > preferences[b] - row_maxima[b];
  });
  std::vector<double> terms = row_maxima;
  for (Index k : {order[0], order[1]}) terms[k] = preferences[k];
  return std::accumulate(terms.begin(), terms.end(), 0.0);
}

double sum_of_larger(const double* a, const double* b) {
  double sums[kLanes] = {};
  for (std::size_t i = 0; i < kStretch; i += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      sums[lane] += std::max(a[i + lane], b[i + lane]);
  }
  return std::accumulate(sums, sums + kLanes, 0.0);
}

double best_pair_sum(const Problem& problem, const std::vector<double>& row_maxima) {
  const std::vector<Index>& candidates = problem.candidates();
  const std::vector<double>& preferences = problem.preferences();
  const std::size_t n = problem.size(), pitch = (n + kStretch - 1) / kStretch * kStretch;
  Runtime& runtime = problem.runtime();
  Reservation memory(runtime, "the similarities for exact=True", "Use exact=False.");
  memory.add(8.0 * pitch * candidates.size());

  // Column by column, what each row loses against its best: never positive, so sums only fall.
  std::vector<double> best_of_row(n), losses(pitch * candidates.size());
  for (std::size_t i = 0; i < n; ++i) best_of_row[i] = std::max(row_maxima[i], preferences[i]);
  const std::vector<Index> rows = index_range(0, n);
  runtime.parallel_ranges(n, 32, [&](std::size_t first, std::size_t last) {
    std::vector<double> values((last - first) * candidates.size());
    problem.similarity().block(Indices(rows).slice(first, last - first), candidates, values.data());
    for (std::size_t j = 0; j < candidates.size(); ++j) {
      for (std::size_t i = first; i < last; ++i) {
        const double value = problem.weights()[i] * values[(i - first) * candidates.size() + j];
        losses[j * pitch + i] =
            (rows[i] == candidates[j] ? preferences[i] : value) - best_of_row[i];
      }
    }
  });

  std::vector<double> best(runtime.threads(), -kInfinity);
  runtime.parallel_for(candidates.size(), [&](std::size_t a, int thread) {
    double* const own = &losses[a * pitch];
    for (std::size_t b = 0; b < a; ++b) {
      const double* const other = &losses[b * pitch];
      // An exemplar takes its preference even where it would rather join the other.
      const Index i = candidates[a], k = candidates[b];
      double sum = std::min(0.0, own[i] - other[i]) + std::min(0.0, other[k] - own[k]);
      for (std::size_t first = 0; first < pitch && sum > best[thread]; first += kStretch) {
        sum += sum_of_larger(own + first, other + first);
      }
      if (sum > best[thread]) best[thread] = sum;
    }
  });
  return std::accumulate(best_of_row.begin(), best_of_row.end(),
                         *std::max_element(best.begin(), best.end()));
}

}  // namespace

double highest_shift(const Problem& problem) {
  return highest_shift(problem, best_links(problem, problem.candidates()));
}

PreferenceRange preference_range(const Problem& problem, bool exact) {
  const std::vector<double> row_maxima = best_links_of_all(problem);
  PreferenceRange range = {-kInfinity, highest_shift(problem, row_maxima)};
  const double single = best_single_sum(problem);
  if (single == -kInfinity || problem.candidates().size() < 2) return range;
  range.low = single - (exact ? best_pair_sum : pair_sum_bound)(problem, row_maxima);
  return range;
}

}  // namespace affinityprop
