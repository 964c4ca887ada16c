#include <algorithm>

#include "inputs.hpp"

TEST(quantiles_equal_those_of_the_repeated_sorted_values) {
  for_all_inputs(181, [](const Input& input, Index n, Runtime& runtime) {
    const std::vector<double> matrix = input.whole();
    std::vector<double> weights(n), values;
    for (Index i = 0; i < n; ++i) weights[i] = i % 9 ? 1 : 3;
    for (Index i = 0; i < n; ++i) {
      for (Index k = 0; k < n; ++k) {
        if (i == k || matrix[i * n + k] == -kInfinity) continue;
        values.insert(values.end(), static_cast<int>(weights[i] * weights[k]), matrix[i * n + k]);
      }
    }
    std::sort(values.begin(), values.end());
    for (double q : {0.0, 0.001, 0.3, 0.5, 0.97, 1.0}) {
      const double position = q * (values.size() - 1), share = position - std::floor(position);
      const double low = values[std::floor(position)], high = values[std::ceil(position)];
      const double expected = low == high ? low : (1 - share) * low + share * high;
      CHECK(quantile(*input.similarity, q, weights, {}, 7, runtime) == expected);
    }
  });
}

namespace {

/// Evenly spaced points on a line, at plain distances.
struct Line {
  explicit Line(Index n) : values(n), weights(n, 1) {
    for (Index i = 0; i < n; ++i) values[i] = (i + 0.5) / n;
  }

  double median(std::uint64_t seed, double max_memory) const {
    Runtime runtime(2, max_memory);
    const MatrixView<double> view = {values.data(), static_cast<Index>(values.size()), 1};
    return -*quantile(*from_points(view, runtime, Metric::euclidean, 1), 0.5, weights, {}, seed,
                      runtime);
  }

  std::vector<double> values, weights;
};

}  // namespace

TEST(the_sampled_median_is_close_for_every_seed_however_heavy_a_point) {
  Line line(kExactQuantileLimit + 1000);
  CHECK(std::abs(line.median(0, 1e8) / (1 - std::sqrt(0.5)) - 1) < 0.005);
  // With half the weight at the end, 2x - x^2 + 2x of 3 parts of the pairs are within x.
  line.weights[0] = static_cast<double>(line.weights.size());
  for (std::uint64_t seed : {1, 2, 3}) {
    CHECK(std::abs(line.median(seed, 1e8) / (2 - std::sqrt(2.5)) - 1) < 0.005);
  }
}

TEST(skewed_weights_leave_the_exact_median_little_to_store) {
  Line line(3001);
  line.weights[0] = 1e12;
  CHECK(std::abs(line.median(0, 3e7) - 0.5) < 1e-3);
  // The median is a light pair's: half of the heavy pairs are nearer than all, and half farther.
  const auto pair = [](Index i, Index k) {
    return i < 3 && k < 3 ? (i + k == 1 ? -1e-9 : -2.0) : -1 - std::sin(i * k + i + k) / 2;
  };
  const SimilarityPtr source = from_function(3001, [&](Indices rows, Indices columns, double* out) {
    for (Index i : rows) {
      for (Index k : columns) *out++ = pair(i, k);
    }
  });
  line.weights[0] = line.weights[1] = 2e6;
  line.weights[2] = 1e6;
  Runtime runtime(2, 3e7);
  CHECK(std::abs(*quantile(*source, 0.5, line.weights, {}, 0, runtime) + 1) < 0.1);
}
