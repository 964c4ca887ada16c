#include "objective/single_moves.hpp"

#include "base/common.hpp"
#include "objective/median.hpp"
#include "objective/sampling.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kTried = 24, kRowsAtOnce = 512;

/// Points from the clusters whose members fall furthest short of their best member, in all.
std::vector<Index> likely_exemplars(const Problem& problem, const Assignment& found,
                                    const std::vector<double>& best_member, std::uint64_t seed) {
  // The points that take outside offers count as one more cluster.
  std::vector<double> needs(found.exemplars.size() + 1);
  const auto is_member = [&](Index i) {
    return found.labels[i] < 0 || found.exemplars[found.labels[i]] != i;
  };
  for (Index i = 0; i < problem.size(); ++i) {
    const Index c = found.labels[i] + 1;
    if (is_member(i)) needs[c] += problem.weights()[i] * (best_member[c] - found.similarity[i]);
  }
  std::vector<double> sizes(needs.size());
  for (Index label : found.labels) ++sizes[label + 1];
  const double most = *std::max_element(needs.begin(), needs.end());
  // A cluster is drawn in proportion to a high power of its need, so one in thousands stands out.
  std::vector<double> odds(problem.size());
  for (Index k : problem.candidates()) {
    const Index c = found.labels[k] + 1;
    const double share = most > 0 ? needs[c] / most : 1;
    if (is_member(k)) odds[k] = share * share * share * share / sizes[c] + 1e-30;
  }
  return draw(problem, problem.candidates(), odds, kTried, seed);
}

}  // namespace

std::vector<double> drop_gains(const Problem& problem, const Assignment& found) {
  std::vector<double> gains(found.exemplars.size());
  for (Index i = 0; i < problem.size(); ++i) {
    const Index c = found.labels[i];
    if (c < 0) continue;
    const double weight = problem.weights()[i];
    const double value =
        found.exemplars[c] == i ? problem.preferences()[i] : weight * found.similarity[i];
    gains[c] += weight * found.second_similarity[i] - value;
  }
  return gains;
}

SingleMoves best_single_moves(const Problem& problem, const Assignment& found, std::uint64_t seed) {
  const Index n = problem.size();
  const std::size_t count = found.exemplars.size();
  const std::vector<double>&weights = problem.weights(), &preferences = problem.preferences();
  std::vector<double> values(n), best_member(count + 1, -kInfinity);
  std::vector<bool> is_exemplar(n);
  for (Index k : found.exemplars) is_exemplar[k] = true;
  for (Index i = 0; i < n; ++i) {
    const Index label = found.labels[i];
    values[i] = is_exemplar[i] ? preferences[i] : weights[i] * found.similarity[i];
    if (!is_exemplar[i])
      best_member[label + 1] = std::max(best_member[label + 1], found.similarity[i]);
  }
  SingleMoves result;
  for (double gain : drop_gains(problem, found))
    result.drop_gain = std::max(result.drop_gain, gain);
  std::vector<double> prices;
  for (std::size_t c = 0; c < count; ++c) {
    const Index k = found.exemplars[c];
    const double link = std::max(best_member[c + 1], found.second_similarity[k]);
    if (link > -kInfinity) prices.push_back(std::abs(weights[k] * link - preferences[k]));
  }
  if (!prices.empty()) result.price = median(std::move(prices));

  const std::vector<Index> tried = likely_exemplars(problem, found, best_member, seed);
  if (tried.empty()) return result;
  // For each cluster and tried point: the change that dropping the one makes after adding the
  // other.
  std::vector<double> add_gains(tried.size()), then_drop((count + 1) * tried.size());
  const std::vector<Index> everyone = index_range(0, n);
  std::vector<double> block(std::min<std::size_t>(n, kRowsAtOnce) * tried.size());
  for (std::size_t first = 0; first < everyone.size(); first += kRowsAtOnce) {
    problem.runtime().checkpoint();
    const Indices rows = Indices(everyone).slice(first, kRowsAtOnce);
    problem.similarity().block(rows, tried, block.data());
    const double* similarity = block.data();
    for (Index i : rows) {
      const double weight = weights[i], value = values[i],
                   second = weight * found.second_similarity[i];
      const bool stays = is_exemplar[i];
      double* const changes = &then_drop[(found.labels[i] + 1) * tried.size()];
      for (std::size_t j = 0; j < tried.size(); ++j, ++similarity) {
        if (tried[j] == i) {
          add_gains[j] += preferences[i] - value;
          continue;
        }
        const double offer = weight * *similarity,
                     with_both = stays ? value : std::max(value, offer);
        add_gains[j] += with_both - value;
        changes[j] += std::max(offer, second) - with_both;
      }
    }
  }
  for (std::size_t j = 0; j < tried.size(); ++j) {
    result.add_gain = std::max(result.add_gain, add_gains[j]);
    for (std::size_t c = 1; c <= count; ++c) {
      result.swap_gain = std::max(result.swap_gain, add_gains[j] + then_drop[c * tried.size() + j]);
    }
  }
  return result;
}

}  // namespace affinityprop
