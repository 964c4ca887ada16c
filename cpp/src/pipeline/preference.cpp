#include "pipeline/preference.hpp"

#include "affinityprop/quantile.hpp"
#include "base/common.hpp"
#include "objective/sampling.hpp"

namespace affinityprop {
namespace {

/// As a share of the step to the next similarity: far above the tie noise, and too little to
/// matter.
constexpr double kTieBreak = 1e-4;
constexpr Index kSampledRows = 48, kSampledColumns = 256;

/// Over the rows that have any. Exact for equal weights.
double mean_weight(const Rows& rows) {
  const double largest = *std::max_element(rows.weights.begin(), rows.weights.end());
  double sum = 0, count = 0;
  for (double weight : rows.weights) sum += weight / largest, count += weight > 0;
  return largest * (sum / count);
}

/// Whether a point is less similar than `value` to some other.
bool has_link_below(const Similarity& similarity, Index point, double value) {
  std::vector<double> row(similarity.size());
  similarity.block({&point, 1}, index_range(0, row.size()), row.data());
  return *std::min_element(row.begin(), row.end()) < value;
}

}  // namespace

double quantile_preference(const Rows& rows, const Distinct& points, double q, std::uint64_t seed,
                           Runtime& runtime) {
  const double unit = mean_weight(rows);
  std::vector<double> weights = points.weights;
  for (double& weight : weights) weight /= unit;
  const Similarity& similarity = *points.similarity;
  std::vector<WeightedValue> diagonal;
  for (Index k = 0; k < points.size() && !similarity.traits().sparse; ++k) {
    diagonal.push_back({rows.diagonal[points.rows[k]], weights[k] * weights[k]});
  }
  const std::optional<double> value = quantile(similarity, q, weights, diagonal, seed, runtime);
  // At the similarity of copies, every distinct point would be its own cluster. Rows that match
  // nothing look like copies too, but have no lower link.
  Index heaviest = -1;
  for (Index k = 0; k < static_cast<Index>(diagonal.size()); ++k) {
    if (diagonal[k].value == value && weights[k] > (heaviest < 0 ? 1 : weights[heaviest]))
      heaviest = k;
  }
  if (heaviest < 0 || !has_link_below(similarity, heaviest, *value)) return value.value_or(0);
  return quantile(similarity, q, weights, {}, seed, runtime).value_or(*value);
}

std::vector<double> in_unit_of_weights(const Rows& rows, double preference) {
  const double unit = mean_weight(rows);
  if (unit == 1) return {preference};
  std::vector<double> scaled = rows.self_similarity;
  for (double& value : scaled) value -= unit * (value - preference);
  const bool varies =
      std::adjacent_find(scaled.begin(), scaled.end(), std::not_equal_to<>()) != scaled.end();
  scaled.resize(varies ? scaled.size() : 1);
  return scaled;
}

double tie_break(const Rows& rows, double preference, Runtime& runtime) {
  if (preference == -kInfinity) return 0;
  const Similarity& similarity = *rows.similarity;
  const Similarity::Traits traits = similarity.traits();
  double highest = *std::max_element(rows.copies.similarity.begin(), rows.copies.similarity.end());
  if (!traits.sparse)
    highest = std::max(highest, *std::max_element(rows.diagonal.begin(), rows.diagonal.end()));
  // Among computed similarities the highest is that of copies, which are merged.
  if (preference > highest || (preference == highest && !traits.stored)) return 0;

  // A tie that a sample misses is too rare to matter.
  bool is_tied = false;
  double below = -kInfinity, above = highest;
  const auto see = [&](double value) {
    // Values that are equal on paper may differ by rounding.
    if (std::abs(value - preference) <= 1e-9 * std::abs(preference)) {
      is_tied = true;
    } else if (value < preference) {
      below = std::max(below, value);
    } else {
      above = std::min(above, value);
    }
  };
  const std::vector<Index> sampled = evenly_spread(rows.size(), kSampledRows);
  if (traits.sparse) {
    std::vector<Query> queries;
    for (Index i : evenly_spread(rows.size(), kSampledRows * kSampledColumns / 8))
      queries.push_back({i, 1, -kInfinity, kInfinity});
    make_search(similarity, index_range(0, rows.size()), runtime)
        ->within(queries, [&](std::size_t, Span<Hit> hits) {
          for (const Hit& hit : hits) see(hit.similarity);
        });
  } else {
    const std::vector<Index> columns = evenly_spread(rows.size(), kSampledColumns);
    std::vector<double> values(sampled.size() * columns.size());
    // The first row nearly always shows that the preference is at neither end.
    for (std::size_t count : {std::size_t{1}, sampled.size()}) {
      similarity.block(Indices(sampled).slice(0, count), columns, values.data());
      for (std::size_t j = 0; j < count * columns.size(); ++j) {
        if (sampled[j / columns.size()] != columns[j % columns.size()]) see(values[j]);
      }
      if (below > -kInfinity && preference < highest) return 0;
    }
  }
  if (!is_tied) return 0;
  if (preference < highest) return below > -kInfinity ? 0 : kTieBreak * (above - preference);
  const double size = preference == 0 ? 1 : std::abs(preference);
  return -kTieBreak * std::min(size, preference - below);
}

}  // namespace affinityprop
