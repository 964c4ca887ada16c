// Random searches through the steps of a run.

#include <affinityprop/sparse_points.hpp>

#include "check.hpp"
#include "pipeline/seeds.hpp"
#include "problems.hpp"

namespace {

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

/// A hierarchy merges live clusters around one of their members, down to one unless links run out.
void check_hierarchy(const Problem& problem, Index clusters) {
  const Similarity& similarity = problem.similarity();
  std::vector<Index> labels = first_indices(problem.size());
  for (Index& label : labels) label %= clusters;
  const std::vector<double> diagonal = self_similarity(similarity, problem.runtime());
  Index made = clusters;
  for (const Merge& merge : agglomerate(similarity, diagonal, labels, problem.runtime())) {
    double linkage = 0;
    for (Index side : {merge.first, merge.second}) {
      double sum = 0, size = 0;
      for (Index i = 0; i < problem.size(); ++i) {
        if (labels[i] != side) continue;
        double value = diagonal[i];
        if (i != merge.exemplar) similarity.block({&i, 1}, {&merge.exemplar, 1}, &value);
        sum += value, ++size, labels[i] = made;
      }
      CHECK(size > 0);
      linkage += sum / size / 2;
    }
    CHECK(labels[merge.exemplar] == made++);
    CHECK(close({linkage}, {merge.linkage}, 1e-6, 1));
  }
  const auto row = first_indices(problem.size());
  std::vector<double> column(row.size());
  similarity.block(row, {row.data(), 1}, column.data());
  CHECK(made == 2 * clusters - 1 || std::count(column.begin(), column.end(), -kInfinity) > 0);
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

TEST(each_merge_has_the_linkage_of_its_members_in_a_random_search) {
  for_all_problems(60, [](const Problem& problem, std::mt19937& random) {
    check_hierarchy(problem, 1 + random() % problem.size());
  });
}

TEST(the_preference_range_brackets_the_useful_preferences_in_a_random_search) {
  for_all_problems(40, [](const Problem& problem, std::mt19937&) {
    const PreferenceRange quick = preference_range(problem),
                          exact = preference_range(problem, true);
    CHECK(quick.high == exact.high);
    CHECK(quick.low <= exact.low || close({quick.low}, {exact.low}, 1e-9, 1));
    const auto count_at = [&](double shift) {
      std::vector<double> preferences = problem.preferences();
      for (double& preference : preferences) preference += shift;
      const Problem shifted = problem.with_preferences(preferences);
      return local_search(shifted, assign(shifted, {problem.candidates()[0]}).exemplars,
                          std::make_shared<Neighbors>(shifted))
          .size();
    };
    if (std::isfinite(exact.high))
      CHECK(count_at(exact.high + 1e-3 * (1 + std::abs(exact.high))) ==
            problem.candidates().size());
  });
}

TEST(extreme_magnitudes_are_refused_only_near_the_limits_of_a_double) {
  const double sizes[] = {0, 1e-315, 1e-300, 1e-30, 1, 1, 1, 1, 1e30, 1e200, 1e249, 1.7e308};
  for_all_seeds([&](std::mt19937& random, unsigned seed) {
    const Index n = 1 + random() % 20;
    const double usual = sizes[random() % std::size(sizes)],
                 rare = sizes[random() % std::size(sizes)];
    std::vector<double> values(n * n);
    for (double& value : values) value = -(random() % 9 ? usual : rare) * (random() % 99 / 99.0);
    const std::vector<double> preferences(n, -(random() % 2 ? usual : rare));
    const bool is_refused = fails_with("", [&] {
      Runtime runtime(1);
      const Problem problem(seed % 2 ? from_matrix<double>({values.data(), n, n}, runtime)
                                     : from_points<double>({values.data(), n, n}, runtime),
                            preferences);
      check_steps(problem, fixed_length(0.9, 60, random() % 2 ? Engine::dense : Engine::pruned));
    });
    // Points square their coordinates.
    const auto is_extreme = [&](double size) {
      return seed % 2 ? size > 1e250 : size > 1e100 || (size > 0 && size < 1e-100);
    };
    CHECK(!is_refused || is_extreme(usual) || is_extreme(rare));
  });
}

TEST(sparse_arrays_with_a_random_entry_are_refused_only_if_malformed) {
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
    bool is_sound = offsets[0] == 0 && std::is_sorted(offsets.begin(), offsets.end()) &&
                    offsets[n] <= static_cast<std::int64_t>(indices.size());
    for (Index i = 0; is_sound && i < n; ++i) {
      for (auto j = offsets[i]; j < offsets[i + 1]; ++j)
        is_sound &= indices[j] > (j > offsets[i] ? indices[j - 1] : -1) && indices[j] < n;
    }
    const bool is_refused = fails_with("", [&] {
      const SparseView view = {n, n, offsets, indices, values};
      Runtime runtime(1);
      const Problem problem(seed % 2 ? from_graph(view) : from_sparse_points(view, runtime),
                            std::vector<double>(n, -3));
      check_steps(problem, fixed_length(0.9, 20, Engine::pruned));
    });
    CHECK(is_refused != is_sound);
  });
}
