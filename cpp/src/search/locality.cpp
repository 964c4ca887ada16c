// Numberings that put similar points together.

#include "search/kd_tree.hpp"
#include "similarity/graph.hpp"
#include "similarity/limited.hpp"
#include "similarity/points.hpp"

namespace affinityprop {
namespace {

/// A smaller input fits in the cache in any order.
constexpr Index kSmallestInput = 2000;
constexpr std::size_t kSmallestPart = 24, kPatch = 2048;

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

/// Halves the points again and again, by which of two far-apart members they lean to.
std::vector<Index> pivot_order(const Similarity& similarity, Runtime& runtime) {
  std::vector<Index> order = index_range(0, similarity.size());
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

/// Patches of linked points, each grown breadth first from the rim of the earlier ones.
std::vector<Index> patch_order(const Graph& graph, Runtime& runtime) {
  std::vector<Index> order, rim;
  std::vector<bool> is_placed(graph.size());
  order.reserve(graph.size());
  for (Index unseen = 0; order.size() < is_placed.size();) {
    const Index seed = rim.empty() ? unseen++ : rim.back();
    if (!rim.empty()) rim.pop_back();
    if (is_placed[seed]) continue;
    runtime.checkpoint();
    const std::size_t first = order.size();
    is_placed[seed] = true;
    order.push_back(seed);
    for (std::size_t next = first; next < order.size(); ++next) {
      const bool has_room = order.size() - first < kPatch;
      Index outside = -1;
      graph.for_row(order[next], [&](Index k, double) {
        if (is_placed[k]) return;
        if (!has_room) return static_cast<void>(outside = k);
        is_placed[k] = true;
        order.push_back(k);
      });
      if (outside >= 0) rim.push_back(outside);
    }
  }
  return order;
}

/// Puts each connected component's points together, and small components first: they settle first.
std::vector<Index> by_component(const Graph& graph, std::vector<Index> order, Runtime& runtime) {
  std::vector<Index> parents = index_range(0, graph.size()), sizes(graph.size(), 1);
  const auto root = [&](Index k) {
    while (parents[k] != k) k = parents[k] = parents[parents[k]];
    return k;
  };
  for (Index i = 0; i < graph.size(); ++i) {
    if (i % kPatch == 0) runtime.checkpoint();
    Index own = root(i);
    graph.for_row(i, [&](Index k, double) {
      Index other = root(k);
      if (other == own) return;
      if (sizes[other] > sizes[own]) std::swap(own, other);
      sizes[parents[other] = own] += sizes[other];
    });
  }
  for (Index k = 0; k < graph.size(); ++k) parents[k] = root(k);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
    return std::pair(sizes[parents[a]], parents[a]) < std::pair(sizes[parents[b]], parents[b]);
  });
  return order;
}

}  // namespace

std::vector<Index> locality_order(const Similarity& similarity, Runtime& runtime) {
  if (const auto* limited = dynamic_cast<const Limited*>(&similarity)) {
    return locality_order(limited->source(), runtime);
  }
  const std::vector<Index> everyone = index_range(0, similarity.size());
  const auto* const points = dynamic_cast<const Points*>(&similarity);
  if (points && points->traits().indexed) return KdTree(points->table(), everyone, runtime).order();
  if (similarity.size() < kSmallestInput) return everyone;
  if (const auto* graph = dynamic_cast<const Graph*>(&similarity)) {
    return by_component(*graph, patch_order(*graph, runtime), runtime);
  }
  return points ? pivot_order(similarity, runtime) : everyone;
}

}  // namespace affinityprop
