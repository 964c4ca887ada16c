#include "search/pivot_order.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

/// Parts this small are left as they are, and so is an input that fits in the cache anyway.
constexpr std::size_t kSmallestPart = 24, kSmallestInput = 2000;

void split(const Similarity& similarity, Index* points, std::size_t count) {
  // The pivots come from a small sample: its member farthest from another, and that one's farthest.
  std::vector<Index> sample(std::min<std::size_t>(12, count / 4));
  for (std::size_t j = 0; j < sample.size(); ++j) sample[j] = points[j * count / sample.size()];
  std::vector<double> values(2 * count);
  Index pivots[2] = {0, sample[0]};
  for (int side : {0, 1}) {
    similarity.block({&pivots[!side], 1}, sample, values.data());
    pivots[side] = sample[std::min_element(&values[0], &values[sample.size()]) - &values[0]];
  }
  similarity.block({points, count}, {pivots, 2}, values.data());

  std::vector<std::pair<double, Index>> keyed(count);
  for (std::size_t j = 0; j < count; ++j) keyed[j] = {values[2 * j] - values[2 * j + 1], points[j]};
  std::vector<std::pair<double, Index>> ranked = keyed;
  std::nth_element(ranked.begin(), ranked.begin() + count / 2, ranked.end());
  Index* ends[2] = {points, points + count / 2};
  for (const auto& item : keyed) *ends[item >= ranked[count / 2]]++ = item.second;
}

}  // namespace

std::vector<Index> pivot_order(const Similarity& similarity, Runtime& runtime) {
  std::vector<Index> order = index_range(0, similarity.size());
  if (order.size() < kSmallestInput) return order;
  std::vector<std::size_t> bounds = {0, order.size()};
  while (bounds[1] > kSmallestPart) {
    runtime.parallel_for(bounds.size() - 1, [&](std::size_t part, int) {
      split(similarity, &order[bounds[part]], bounds[part + 1] - bounds[part]);
    });
    std::vector<std::size_t> halves = {0};
    for (std::size_t part = 1; part < bounds.size(); ++part) {
      halves.insert(halves.end(), {(bounds[part - 1] + bounds[part]) / 2, bounds[part]});
    }
    bounds = std::move(halves);
  }
  return order;
}

}  // namespace affinityprop
