#include "pipeline/result.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

/// Each point's exemplar with the largest R + A.
std::vector<Index> labels_by_criterion(const Run& run, const std::vector<Index>& exemplars) {
  const std::size_t n = run.evidence.size();
  std::vector<Index> labels(n);
  for (std::size_t i = 0; i < n; ++i) {
    const auto criterion = [&](Index k) {
      return run.responsibility[i * n + k] + run.availability[i * n + k];
    };
    const auto best = std::max_element(exemplars.begin(), exemplars.end(), [&](Index a, Index b) {
      return criterion(a) < criterion(b);
    });
    labels[i] = static_cast<Index>(best - exemplars.begin());
  }
  return labels;
}

template <class T>
std::vector<T> by_row(const Distinct& points, const std::vector<T>& values, T without_weight) {
  std::vector<T> spread;
  spread.reserve(points.of_row.size());
  for (Index point : points.of_row) spread.push_back(point < 0 ? without_weight : values[point]);
  return spread;
}

std::vector<double> square_by_row(const Distinct& points, std::vector<double> messages) {
  const std::size_t n = points.of_row.size(), m = points.rows.size();
  if (m == n) return messages;
  std::vector<double> whole(n * n, -kInfinity);
  for (std::size_t j = 0; j < messages.size(); ++j)
    whole[points.rows[j / m] * n + points.rows[j % m]] = messages[j];
  return whole;
}

Run run_by_row(const Distinct& points, Run run, bool keeps_messages) {
  for (std::vector<double>* values : {&run.evidence, &run.self_responsibility}) {
    // A solution may have been found without messages.
    values->resize(points.size(), std::numeric_limits<double>::quiet_NaN());
    *values = by_row(points, *values, -kInfinity);
  }
  for (std::vector<double>* messages : {&run.responsibility, &run.availability}) {
    *messages =
        keeps_messages ? square_by_row(points, std::move(*messages)) : std::vector<double>();
  }
  return run;
}

void label_weightless_rows(const Rows& rows, Clustering& result, Runtime& runtime) {
  std::vector<Index> weightless;
  for (Index i = 0; i < rows.size(); ++i) {
    if (rows.weights[i] == 0) weightless.push_back(i);
  }
  if (weightless.empty()) return;
  const Membership found = membership(*rows.similarity, weightless, result.exemplars, {}, runtime);
  for (std::size_t j = 0; j < weightless.size(); ++j) {
    const Index i = weightless[j];
    if (found.labels[j] < 0) {
      throw std::invalid_argument("point " + std::to_string(i) +
                                  " can neither be an exemplar nor reach one: its "
                                  "sample_weight is 0, and it has no link to any of the exemplars");
    }
    result.labels[i] = found.labels[j];
    result.similarity[i] = found.similarity[j];
    result.second_similarity[i] = found.second_similarity[j];
  }
}

}  // namespace

Clustering in_rows(const Rows& rows, const Distinct& points, const Problem& problem,
                   Solution solution, const ClusterOptions& options) {
  Assignment& found = solution.assignment;
  if (options.assign_by_criterion) {
    found = assign(problem, found.exemplars, labels_by_criterion(solution.run, found.exemplars));
  }
  Clustering result;
  result.exemplars = take(points.rows, found.exemplars);
  result.net_similarity = found.net_similarity;
  result.labels = by_row(points, found.labels, Index{-1});
  result.similarity = by_row(points, found.similarity, 0.0);
  result.second_similarity = by_row(points, found.second_similarity, 0.0);
  for (Index k : result.exemplars) result.similarity[k] = rows.self_similarity[k];
  for (Index i = 0; i < rows.size(); ++i) {
    const Index leader = points.leaders[i];
    if (leader < 0 || leader == i || result.labels[i] < 0 ||
        result.exemplars[result.labels[i]] != leader)
      continue;
    result.similarity[i] = rows.copies.similarity[i];
  }
  label_weightless_rows(rows, result, problem.runtime());
  result.run = run_by_row(points, std::move(solution.run), options.messages.keep_messages);
  return result;
}

}  // namespace affinityprop
