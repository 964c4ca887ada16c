#include "pipeline/copies.hpp"

#include "affinityprop/cluster.hpp"
#include "base/common.hpp"

namespace affinityprop {
namespace {

constexpr double kApart = std::numeric_limits<double>::quiet_NaN();

/// Without a diagonal, a copy is as near as the nearest link, and no farther than distance 0.
std::vector<double> filled_in(std::vector<double> diagonal, const Copies& copies) {
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    if (diagonal[i] == -kInfinity) diagonal[i] = std::max(copies.similarity[i], 0.0);
  }
  return diagonal;
}

}  // namespace

std::vector<double> self_similarity(const Similarity& similarity, Runtime& runtime) {
  return filled_in(similarity.diagonal(runtime), similarity.copies(runtime));
}

Rows::Rows(SimilarityPtr source, std::vector<double> given, Runtime& runtime)
    : similarity(std::move(source)),
      weights(given.empty() ? std::vector<double>(size(), 1) : std::move(given)),
      diagonal(similarity->diagonal(runtime)),
      copies(similarity->copies(runtime)),
      self_similarity(filled_in(diagonal, copies)) {
  require(weights.size() == diagonal.size(), "weights must have one value for each point");
  for (double weight : weights)
    require(weight >= 0 && weight < 1e100, "weights must be at least 0 and below 1e100");
  require(*std::max_element(weights.begin(), weights.end()) > 0, "weights are all 0");
}

template <class Claim>
Rows::Leaders Rows::merged(Claim&& claim) const {
  Leaders best(size(), -1), leaders(size(), -1);
  std::vector<double> claims(size(), kApart);
  for (Index i = 0; i < size(); ++i) {
    if (!stays_apart.empty() && stays_apart[i]) continue;
    if (weights[i] == 0 || std::isnan(claims[i] = claim(i))) continue;
    Index& leader = best[copies.first[i]];
    if (leader < 0 || claims[i] > claims[leader]) leader = i;
  }
  for (Index i = 0; i < size(); ++i) {
    if (weights[i] > 0) leaders[i] = std::isnan(claims[i]) ? i : best[copies.first[i]];
  }
  return leaders;
}

Rows::Leaders Rows::unmerged() const {
  return merged([](Index) { return kApart; });
}

Rows::Leaders Rows::identical() const {
  return merged([&](Index i) { return diagonal[i] == copies.similarity[i] ? 0 : kApart; });
}

double Rows::gain(Index row, double preference, double outside) const {
  const double link = std::max(copies.similarity[row], outside);
  if (link == -kInfinity) return kInfinity;
  return (preference - link) + (weights[row] - 1) * (self_similarity[row] - link);
}

Rows::Leaders Rows::interchangeable(Span<double> preferences, double enough) const {
  return merged([&](Index i) {
    const double claim = gain(i, preferences[i]);
    return claim <= enough && claim < kInfinity ? claim : kApart;
  });
}

double Rows::least_gain(Span<double> preferences, double outside) const {
  double least = kInfinity;
  for (Index i = 0; i < size(); ++i) {
    if (weights[i] > 0 && preferences[i] > -kInfinity)
      least = std::min(least, gain(i, preferences[i], outside));
  }
  return least;
}

Distinct::Distinct(const Rows& source, Rows::Leaders given, bool reorder, Runtime& runtime)
    : leaders(std::move(given)), similarity(source.similarity) {
  for (Index i = 0; i < source.size(); ++i) {
    if (leaders[i] == i) rows.push_back(i);
  }
  if (rows.size() < leaders.size()) similarity = similarity->select(rows);
  of_row = positions_of(rows, source.size());
  weights.resize(rows.size());
  for (Index i = 0; i < source.size(); ++i) {
    if (leaders[i] >= 0) weights[of_row[leaders[i]]] += source.weights[i];
  }
  ranks = reorder ? locality_order(*similarity, runtime, weights) : index_range(0, rows.size());
  if (!std::is_sorted(ranks.begin(), ranks.end())) {
    rows = take(rows, ranks);
    weights = take(weights, ranks);
    similarity = similarity->select(ranks);
  }
  of_row = positions_of(rows, source.size());
  for (Index i = 0; i < source.size(); ++i) {
    if (leaders[i] >= 0) of_row[i] = of_row[leaders[i]];
  }
}

}  // namespace affinityprop
