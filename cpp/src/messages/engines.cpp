// The one place that chooses an engine, on one machine or many. The choice depends on the problem
// and the options alone, so that no machine changes a bit of a result.

#include "messages/engines.hpp"

#include "base/common.hpp"
#include "messages/tiles/kernels.hpp"
#include "similarity/points.hpp"

namespace affinityprop {
namespace {

/// Up to this many points the dense arrays beat any bookkeeping.
constexpr Index kAlwaysDense = 100;
/// Up to this many they stay in the cache, and beat lists that hold a sixth of each row.
constexpr Index kDenseInCache = 1400;

/// From clusters of this many candidates on, recomputing is about as fast as storing. It grows with
/// the cost of a distance.
double large_cluster(Index dimensions) { return 120 + 2.0 * dimensions; }

/// For other sources. Up to here storing is faster, and takes some 30 kB a point.
constexpr double kLargeCluster = 100;

/// Among points in many dimensions, storing the overshoot is three times as fast as recomputing it.
/// This is n times the size that it amounts to at about 2 GB.
constexpr double kBearableOvershoot = 1e7;

/// So many rows, too few for a sample to show, are taken to share next to nothing with any other.
/// At a preference below the tie of such pairs, they support all of it.
constexpr double kLoners = 0.002;

struct Sampling {
  std::size_t columns, widest_stride;
  /// How far the opening iterations go past the rim, as a share of the way to the preference. Where
  /// distances are much alike that takes in far more than a cluster, and a tenth of it counts.
  double overshoot;
};
constexpr Sampling kCoarse = {256, 64, 0}, kFine = {2048, 16, 0.015};

/// About how many candidates share a cluster with a typical point. A cluster grows until its
/// members' gains over its rim pay for an exemplar, which this tries on a sample.
double cluster_size(const Problem& problem, Sampling sampling = kCoarse) {
  const Indices candidates = problem.candidates();
  const std::size_t count = candidates.size();
  const double least = problem.similarity().traits().least;
  // A sample would miss the few columns that keep a row above the tie of those that share nothing.
  const std::size_t stride =
      problem.preferences()[candidates[0]] < least
          ? 1
          : std::clamp<std::size_t>(count / sampling.columns, 1, sampling.widest_stride);
  std::vector<Index> columns;
  for (std::size_t j = stride / 2; j < count; j += stride) columns.push_back(candidates[j]);
  const std::vector<double>& weights = problem.weights();
  const double weight = std::accumulate(weights.begin(), weights.end(), 0.0) / columns.size();
  const auto rows = static_cast<std::size_t>(std::max(6.0, std::sqrt(count) / 4));
  std::vector<double> values(columns.size());
  double members = 0;
  for (std::size_t j = 0; j < rows; ++j) {
    problem.runtime().checkpoint();
    const Index i = candidates[(2 * j + 1) * count / (2 * rows)];
    problem.similarity().block({&i, 1}, columns, values.data());
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (columns[k] == i) values[k] = -kInfinity;
    }
    const double preference = problem.preferences()[i];
    if (preference < least) members += kLoners * std::count(values.begin(), values.end(), least);
    std::make_heap(values.begin(), values.end());
    double sum = 0, rim = 0, level = kInfinity;
    for (auto end = values.end(); end != values.begin(); sum += *--end, ++rim) {
      const double gains = weight * (sum - rim * values[0]);
      if (rim > 0 && !(4 * gains < values[0] - preference)) break;
      level = values[0] - sampling.overshoot * (values[0] - preference);
      std::pop_heap(values.begin(), end);
    }
    const auto is_reached = [&](double value) { return value > level; };
    members += std::max(rim - 1, std::count_if(values.begin(), values.end(), is_reached) / 10.0);
  }
  return members * stride / rows;
}

/// A tile's rows must lie close together.
bool suits_tiles(const Problem& problem) {
  const Similarity::Coordinates points = problem.similarity().coordinates();
  if (!points.values || points.dimensions > kMostTileDimensions) return false;
  const std::vector<Index> order =
      locality_order(problem.similarity(), problem.runtime(), problem.weights());
  return std::is_sorted(order.begin(), order.end());
}

}  // namespace

bool needs_all_messages(const Options& options) {
  return options.keep_messages || options.convergence == Convergence::criterion;
}

bool uses_dense_engine(const Problem& problem, const Options& options) {
  if (options.engine != Engine::automatic) return options.engine == Engine::dense;
  if (needs_all_messages(options)) return true;
  const Index n = problem.size();
  if (n > kDenseInCache || problem.similarity().traits().sparse) return false;
  return n <= kAlwaysDense || (!suits_tiles(problem) && cluster_size(problem) > n / 6);
}

bool has_large_clusters(const Problem& problem) {
  if (problem.similarity().traits().sparse || suits_tiles(problem)) return false;
  const auto* const points = dynamic_cast<const Points*>(&problem.similarity());
  const double large = points ? large_cluster(points->dimensions()) : kLargeCluster;
  if (problem.candidates().size() <= large) return false;
  if (!points) return cluster_size(problem, kFine) > large;
  const double bearable = std::max(large, kBearableOvershoot / problem.size());
  // Only a tenth of the overshoot counts, so most problems need no fine sample.
  return cluster_size(problem) > large ||
         (problem.candidates().size() / 10 > bearable && cluster_size(problem, kFine) > bearable);
}

std::unique_ptr<RowPass> pruned_rows(const Problem& problem, std::shared_ptr<Neighbors> neighbors,
                                     Index first_block, Index last_block, bool large_clusters) {
  require(0 <= first_block && first_block < last_block && last_block <= block_count(problem.size()),
          "the range of blocks is empty or out of range");
  require(!neighbors || neighbors->serves(problem), "neighbors were made for another problem");
  if (suits_tiles(problem)) return tile_rows(problem, {first_block, last_block});
  if (!neighbors) neighbors = std::make_shared<Neighbors>(problem);
  return list_rows(problem, std::move(neighbors), {first_block, last_block}, large_clusters);
}

}  // namespace affinityprop
