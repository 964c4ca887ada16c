// Random searches. AFFINITYPROP_STRESS sets the number of cases.

#include <affinityprop/sparse_points.hpp>
#include <cstdlib>

#include "check.hpp"
#include "problems.hpp"

namespace {

template <class Body>
void for_all_seeds(Body&& body) {
  const char* wanted = std::getenv("AFFINITYPROP_STRESS");
  for (unsigned seed = 0; seed < (wanted ? std::stoul(wanted) : 150); ++seed) {
    context = "seed " + std::to_string(seed);
    std::mt19937 random(seed);
    body(random, seed);
  }
}

/// Calls `body(problem, random)` on every kind of input, with weights and barred points.
template <class Body>
void for_all_problems(Index largest, Body&& body) {
  for_all_seeds([&](std::mt19937& random, unsigned seed) {
    const std::string& kind = kinds[random() % kinds.size()];
    context += ", " + kind;
    const Index n = 1 + random() % largest;
    const Input input(kind, n, seed);
    const double q = random() % 100 / 100.0;
    const int threads = 1 + random() % 3;
    std::vector<double> preferences = problem_of(input, threads, q).preferences(), weights(n, 1);
    const bool barring = random() % 2 && kind != "graph" && kind != "forbidden";
    const bool weighted = random() % 2;
    for (Index i = 1; i < n; ++i) {
      if (barring && random() % 4) preferences[i] = -kInfinity;
      if (weighted) weights[i] = 0.25 * (1 + random() % 20);
    }
    body(Problem(input.similarity, preferences, weights, {}, std::make_shared<Runtime>(threads)),
         random);
  });
}

/// Every step after the messages improves on the last, and none passes the bound.
void check_steps(const Problem& problem, const Options& options) {
  const auto lists = std::make_shared<Neighbors>(problem);
  const Assignment plain = assign(problem, exemplars_of(propagate(problem, options, lists)));
  const Assignment refined = assign(problem, medoids(problem, plain.labels));
  const Assignment swapped = assign(problem, local_search(problem, refined.exemplars, lists));
  const Assignment escaped =
      assign(problem, escape_local_optimum(problem, swapped.exemplars, lists));
  const auto rises = [](double from, double to) { return to >= from - 1e-9 * std::abs(from); };
  CHECK(rises(plain.net_similarity, refined.net_similarity));
  CHECK(rises(refined.net_similarity, swapped.net_similarity));
  CHECK(rises(swapped.net_similarity, escaped.net_similarity));
  CHECK(rises(escaped.net_similarity, relax(problem, plain.exemplars, false, lists).upper_bound));
  CHECK(escaped.exemplars.size() == swapped.exemplars.size());
}

/// Passes if `call` ends well, or refuses its input.
template <class Call>
void may_refuse(Call&& call) {
  try {
    call();
  } catch (const std::invalid_argument&) {
  }
}

}  // namespace

TEST(pruned_equals_dense_in_a_random_search) {
  for_all_problems(200, [](const Problem& problem, std::mt19937& random) {
    const int first_length = random() % 8, iterations = 1 + random() % 150;
    check_engines_agree(problem, 0.85 + 0.01 * (random() % 12), iterations, first_length);
  });
}

TEST(each_step_after_the_messages_gains_in_a_random_search) {
  for_all_problems(70, [](const Problem& problem, std::mt19937& random) {
    const int iterations = 1 + random() % 100;
    check_steps(problem, fixed_length(0.1 * (random() % 10), iterations, Engine::pruned));
  });
}

TEST(extreme_magnitudes_are_refused_or_solved) {
  const double sizes[] = {0, 1e-315, 1e-300, 1e-30, 1, 1, 1, 1, 1e30, 1e200, 1e249, 1.7e308};
  for_all_seeds([&](std::mt19937& random, unsigned seed) {
    const Index n = 1 + random() % 20;
    const double usual = sizes[random() % std::size(sizes)],
                 rare = sizes[random() % std::size(sizes)];
    std::vector<double> values(n * n);
    for (double& value : values) value = -(random() % 9 ? usual : rare) * (random() % 99 / 99.0);
    const std::vector<double> preferences(n, -(random() % 2 ? usual : rare));
    may_refuse([&] {
      Runtime runtime(1);
      const Problem problem(seed % 2 ? from_matrix<double>({values.data(), n, n}, runtime)
                                     : from_points<double>({values.data(), n, n}, runtime),
                            preferences);
      check_steps(problem, fixed_length(0.9, 60, random() % 2 ? Engine::dense : Engine::pruned));
    });
  });
}

TEST(sparse_arrays_with_a_random_entry_are_refused_or_solved) {
  for_all_seeds([](std::mt19937& random, unsigned seed) {
    constexpr Index n = 9;
    std::vector<std::int64_t> offsets = {0};
    std::vector<Index> indices;
    for (Index entry = 0; entry < n * n; ++entry) {
      if (entry == 0 || random() % 2) indices.push_back(entry % n);
      if ((entry + 1) % n == 0) offsets.push_back(static_cast<std::int64_t>(indices.size()));
    }
    const std::vector<double> values(indices.size(), -1);
    const auto wrong = static_cast<Index>(random() % 2 ? random() : random() % 50 - 5);
    if (random() % 2) {
      offsets[random() % offsets.size()] = wrong;
    } else {
      indices[random() % indices.size()] = wrong;
    }
    may_refuse([&] {
      const SparseView view = {n, n, offsets, indices, values};
      Runtime runtime(1);
      const Problem problem(seed % 2 ? from_graph(view) : from_sparse_points(view, runtime),
                            std::vector<double>(n, -3));
      check_steps(problem, fixed_length(0.9, 20, Engine::pruned));
    });
  });
}
