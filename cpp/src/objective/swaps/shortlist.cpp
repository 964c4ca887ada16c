#include "objective/swaps/shortlist.hpp"

#include <tuple>

#include "base/common.hpp"

namespace affinityprop {

std::vector<Index> first_of_each(const Ranking& ranking, Indices groups, std::size_t size) {
  std::vector<Ranking> by_group(*std::max_element(groups.begin(), groups.end()) + 2);
  for (const auto& item : ranking) by_group[groups[item.second] + 1].push_back(item);
  std::vector<Index> chosen;
  for (Ranking& group : by_group) {
    if (group.empty()) continue;
    const std::size_t share = (size * group.size() / ranking.size() + size / by_group.size()) / 2;
    const std::size_t count = std::min(group.size(), share + 1);
    std::nth_element(group.begin(), group.begin() + (count - 1), group.end());
    for (std::size_t j = 0; j < count; ++j) chosen.push_back(group[j].second);
  }
  return chosen;
}

std::vector<Index> most_promising(std::vector<Trial> trials, Indices labels, std::size_t size) {
  const std::size_t half = std::min(size / 2, trials.size());
  std::nth_element(trials.begin(), trials.begin() + half, trials.end(),
                   [](const Trial& a, const Trial& b) {
                     return std::tie(a.best_gain, a.candidate) > std::tie(b.best_gain, b.candidate);
                   });
  Ranking rest;
  for (std::size_t j = half; j < trials.size(); ++j)
    rest.emplace_back(-trials[j].own_gain, trials[j].candidate);
  std::vector<Index> chosen = first_of_each(rest, labels, size - half);
  for (std::size_t j = 0; j < half; ++j) chosen.push_back(trials[j].candidate);
  return chosen;
}

}  // namespace affinityprop
