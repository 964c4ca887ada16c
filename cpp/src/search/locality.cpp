// Numberings that put similar points together.

#include <utility>

#include "base/dispatch.hpp"
#include "search/kd_tree.hpp"
#include "similarity/graph.hpp"
#include "similarity/limited.hpp"
#include "similarity/points.hpp"

namespace affinityprop {
namespace {

/// A smaller input fits in the cache in any order.
constexpr Index kSmallestInput = 2000;
constexpr std::size_t kSample = 48, kPatch = 2048;
constexpr int kRounds = 3;

/// Four sums, as one would wait for each addition.
double dot(const double* a, const double* b, std::size_t count) {
  double sums[4] = {};
  std::size_t j = 0;
  for (; j + 4 <= count; j += 4) {
    for (int lane = 0; lane < 4; ++lane) sums[lane] += a[j + lane] * b[j + lane];
  }
  for (; j < count; ++j) sums[0] += a[j] * b[j];
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/// The direction along which a sample of the members is spread most, roughly.
std::vector<double> widest_direction(const Points& points, Indices members) {
  const std::size_t size = std::min(kSample, members.size()), d = points.dimensions();
  std::vector<double> sample(size * d), mean(d), direction(d), next(d);
  for (std::size_t j = 0; j < size; ++j) {
    points.read(members[j * members.size() / size], &sample[j * d]);
    for (std::size_t axis = 0; axis < d; ++axis) mean[axis] += sample[j * d + axis];
  }
  double farthest = 0;
  for (double* point = sample.data(); point != sample.data() + size * d; point += d) {
    for (std::size_t axis = 0; axis < d; ++axis) point[axis] -= mean[axis] / size;
    const double distance = dot(point, point, d);
    if (distance > farthest) farthest = distance, direction.assign(point, point + d);
  }
  // Each round of 2-means takes the line between the means of the two sides.
  for (int round = 0; round < kRounds; ++round, direction.swap(next)) {
    std::fill(next.begin(), next.end(), 0);
    for (const double* point = sample.data(); point != sample.data() + size * d; point += d) {
      if (dot(point, direction.data(), d) <= 0) continue;
      for (std::size_t axis = 0; axis < d; ++axis) next[axis] += point[axis];
    }
  }
  return direction;
}

/// About half, in whole groups.
std::size_t half_of(std::size_t count) {
  return (count + kGroupRows) / (2 * kGroupRows) * kGroupRows;
}

void split(const Points& points, Index* members, std::size_t count) {
  const std::vector<double> direction = widest_direction(points, {members, count});
  std::vector<double> point(direction.size());
  std::vector<std::pair<double, Index>> keyed(count);
  for (std::size_t j = 0; j < count; ++j) {
    points.read(members[j], point.data());
    keyed[j] = {dot(point.data(), direction.data(), point.size()), members[j]};
  }
  const std::size_t half = half_of(count);
  std::vector<std::pair<double, Index>> ranked = keyed;
  std::nth_element(ranked.begin(), ranked.begin() + half, ranked.end());
  Index* ends[2] = {members, members + half};
  for (const auto& item : keyed) *ends[item >= ranked[half]]++ = item.second;
}

/// Halves the points again and again, down to groups.
std::vector<Index> halving_order(const Points& points, Runtime& runtime) {
  std::vector<Index> order = index_range(0, points.size());
  std::vector<std::pair<std::size_t, std::size_t>> parts = {{0, order.size()}}, halves;
  for (; !parts.empty(); parts = std::exchange(halves, {})) {
    runtime.parallel_for(parts.size(), [&](std::size_t part, int) {
      split(points, &order[parts[part].first], parts[part].second);
    });
    for (const auto& [first, count] : parts) {
      const std::size_t half = half_of(count);
      if (half > kGroupRows) halves.emplace_back(first, half);
      if (count - half > kGroupRows) halves.emplace_back(first + half, count - half);
    }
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

/// A k-d order within each stratum of like weights. A light row reaches far, and a tile takes as
/// long as its lightest row.
std::vector<Index> stratified_order(const Points& points, Span<double> weights, Runtime& runtime) {
  constexpr std::size_t kLeast = 1024, kStep = 64;
  constexpr double kWidestRatio = 8;
  std::vector<Index> order = index_range(0, points.size());
  const std::size_t n = order.size();
  const bool may_split = !weights.empty() && n >= 2 * kLeast;
  if (may_split) {
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return weights[a] < weights[b]; });
  }
  for (std::size_t first = 0, last; first < n; first = last) {
    last = may_split ? first + kLeast : n;
    while (last < n && weights[order[last]] < kWidestRatio * weights[order[first + kLeast / 2]])
      last += kStep;
    if (last + kLeast > n) last = n;
    std::sort(order.begin() + first, order.begin() + last);
    const KdTree tree(points.table(), {&order[first], last - first}, runtime);
    std::copy(tree.order().begin(), tree.order().end(), &order[first]);
  }
  return order;
}

}  // namespace

std::vector<Index> locality_order(const Similarity& similarity, Runtime& runtime,
                                  Span<double> weights) {
  if (const auto* limited = dynamic_cast<const Limited*>(&similarity)) {
    return locality_order(limited->source(), runtime, weights);
  }
  require(weights.empty() || weights.size() == std::size_t(similarity.size()),
          "weights must have one value for each point");
  const auto* const points = dynamic_cast<const Points*>(&similarity);
  if (points && points->traits().indexed) return stratified_order(*points, weights, runtime);
  const std::vector<Index> everyone = index_range(0, similarity.size());
  if (similarity.size() < kSmallestInput) return everyone;
  if (const auto* graph = dynamic_cast<const Graph*>(&similarity)) {
    return by_component(*graph, patch_order(*graph, runtime), runtime);
  }
  return points ? halving_order(*points, runtime) : everyone;
}

}  // namespace affinityprop
