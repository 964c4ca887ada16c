#pragma once

// Problems over the seeded inputs, and the means to compare their runs.

#include <algorithm>

#include "check.hpp"
#include "inputs.hpp"

inline Problem problem_of(const Input& input, int threads = 2, double q = 0.5) {
  const auto runtime = std::make_shared<Runtime>(threads);
  const double preference = quantile(*input.similarity, q, {}, {}, 0, *runtime).value_or(0);
  return {
      input.similarity, std::vector<double>(input.similarity->size(), preference), {}, {}, runtime};
}

inline Options fixed_length(double damping, int iterations, Engine engine) {
  Options options;
  options.damping = damping;
  options.window = options.max_iterations = iterations;
  options.engine = engine;
  return options;
}

inline bool close(const std::vector<double>& a, const std::vector<double>& b, double tolerance,
                  double least_size = 0) {
  double typical = least_size;
  for (double value : a) typical += std::isfinite(value) ? std::abs(value) / a.size() : 0;
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [&](double x, double y) {
    return x == y || std::abs(x - y) <= tolerance * (typical + std::abs(x));
  });
}

/// First lists of two entries make growth and the search outside the lists do all the work.
inline void check_engines_agree(const Problem& problem, double damping, int iterations,
                                int first_length = 2) {
  const Run dense = propagate(problem, fixed_length(damping, iterations, Engine::dense));
  const Run pruned = propagate(problem, fixed_length(damping, iterations, Engine::pruned),
                               std::make_shared<Neighbors>(problem, first_length));
  // In an exact tie the messages are all noise, so their own size is no measure.
  const double least_size = 1e-4 * std::abs(problem.preferences()[problem.candidates()[0]]);
  CHECK(close(dense.evidence, pruned.evidence, 1e-8, least_size));
  CHECK(close(dense.self_responsibility, pruned.self_responsibility, 1e-8, least_size));
}
