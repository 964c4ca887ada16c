#include "objective/sampling.hpp"

#include "base/common.hpp"

namespace affinityprop {

std::vector<Index> draw(const Problem& problem, Indices points, Span<double> odds, std::size_t size,
                        std::uint64_t seed) {
  std::vector<std::pair<double, Index>> keyed;
  keyed.reserve(points.size());
  for (Index k : points) {
    if (odds[k] > 0) keyed.emplace_back(uniform(seed, problem.tie_ranks()[k]) / odds[k], k);
  }
  std::vector<Index> drawn(std::min(size, keyed.size()));
  std::nth_element(keyed.begin(), keyed.begin() + drawn.size(), keyed.end());
  for (std::size_t j = 0; j < drawn.size(); ++j) drawn[j] = keyed[j].second;
  std::sort(drawn.begin(), drawn.end());
  return drawn;
}

std::vector<Index> evenly_spread(Index n, Index most) {
  std::vector<Index> sample(std::min(n, most));
  for (std::size_t j = 0; j < sample.size(); ++j)
    sample[j] = static_cast<Index>(j * n / sample.size());
  return sample;
}

void shuffle(std::vector<Index>& points, std::uint64_t seed) {
  for (std::size_t j = 1; j < points.size(); ++j)
    std::swap(points[j], points[static_cast<std::size_t>(uniform(seed, j) * (j + 1))]);
}

}  // namespace affinityprop
