#include <algorithm>

#include "problems.hpp"

namespace {

std::vector<Index> columns_of(const std::vector<Hit>& hits) {
  std::vector<Index> columns;
  for (const Hit& hit : hits) columns.push_back(hit.column);
  std::sort(columns.begin(), columns.end());
  return columns;
}

}  // namespace

// Each floor is the value of one column, where a wrong rounding would show.
TEST(a_search_finds_exactly_the_columns_above_the_floor) {
  for_all_inputs(211, [](const Input& input, Index n, Runtime& runtime) {
    const std::vector<double> matrix = input.whole();
    std::vector<Index> columns;
    std::vector<double> offsets(n);
    for (Index k = 0; k < n; ++k) {
      if (k % 7) columns.push_back(k);
      offsets[k] = -0.3 * (k % 11);
    }
    const auto value = [&](Index i, Index k) { return 1.5 * matrix[i * n + k] + offsets[k]; };
    std::vector<Query> queries;
    for (Index i = 0; i < n; ++i) {
      const double level = value(i, i * 37 % n);
      queries.push_back({i, 1.5, i % 2 ? level : std::nextafter(level, -kInfinity), kInfinity});
    }
    const auto search = make_search(*input.similarity, columns, runtime);
    search->set_offsets(offsets.data());
    Index answered = 0;
    search->within(queries, [&](std::size_t position, std::vector<Hit>& hits) {
      const Index i = queries[position].row;
      std::vector<Index> expected, found;
      for (Index k : columns) {
        if (k != i && value(i, k) > queries[position].floor) expected.push_back(k);
      }
      for (const Hit& hit : hits) {
        CHECK(hit.similarity == 1.5 * matrix[i * n + hit.column]);
        found.push_back(hit.column);
      }
      std::sort(found.begin(), found.end());
      CHECK(found == expected);
      ++answered;
    });
    CHECK(answered == n);
  });
}

TEST(a_search_for_the_best_few_unknown_columns_finds_their_values) {
  for_all_inputs(157, [](const Input& input, Index n, Runtime& runtime) {
    const std::vector<double> matrix = input.whole();
    std::vector<double> offsets(n);
    std::vector<Query> queries;
    for (Index i = 0; i < n; ++i) {
      offsets[i] = -0.05 * (i % 13);
      queries.push_back({i, 2, -kInfinity, 2 * matrix[i * n + i * 37 % n], 1 + i % 5});
    }
    const auto search = make_search(*input.similarity, first_indices(n), runtime);
    search->set_offsets(offsets.data());
    search->within(queries, [&](std::size_t i, std::vector<Hit>& hits) {
      std::vector<double> expected, found;
      for (Index k = 0; k < n; ++k) {
        const double similarity = 2 * matrix[i * n + k];
        if (k == queries[i].row || similarity == -kInfinity || similarity > queries[i].known_above)
          continue;
        expected.push_back(similarity + offsets[k]);
      }
      for (const Hit& hit : hits) {
        const bool is_known = hit.similarity > queries[i].known_above;
        CHECK(!is_known || !input.similarity->traits().repeatable);
        if (!is_known) found.push_back(hit.similarity + offsets[hit.column]);
      }
      for (std::vector<double>* values : {&expected, &found}) {
        std::sort(values->begin(), values->end(), std::greater<>());
        values->resize(std::min<std::size_t>(values->size(), queries[i].most));
      }
      CHECK(found == expected);
    });
  });
}

TEST(a_search_for_the_best_few_gives_ties_to_its_earlier_columns) {
  for_all_inputs(173, [](const Input& input, Index n, Runtime& runtime) {
    const std::vector<double> matrix = input.whole();
    std::vector<Index> columns;
    std::vector<Query> queries;
    for (Index i = 0; i < n; ++i) {
      if (i % 5) columns.push_back(i * 31 % n);
      queries.push_back({i, 1, -kInfinity, kInfinity, i % 4 ? 3 : 120});
    }
    const auto check = [&](std::size_t i, std::vector<Hit>& hits) {
      const double* const row = &matrix[i * n];
      std::vector<Index> order = columns;
      order.erase(std::remove(order.begin(), order.end(), queries[i].row), order.end());
      std::stable_sort(order.begin(), order.end(),
                       [&](Index a, Index b) { return row[a] > row[b]; });
      const std::vector<Index> found = columns_of(hits);
      for (Index k : Indices(order).slice(0, queries[i].most)) {
        CHECK(row[k] == -kInfinity || std::binary_search(found.begin(), found.end(), k));
      }
    };
    make_search(*input.similarity, columns, runtime)->within_parallel(queries, check, runtime);
  });
}

TEST(meeting_each_pair_once_finds_the_same_hits) {
  constexpr Index n = 4300;
  const std::vector<float> values = normal_points(n, 467);
  Runtime runtime(2);
  const SimilarityPtr points = from_points<float>({values.data(), n, 467}, runtime);
  const auto search = make_search(*points, first_indices(n), runtime);
  std::vector<Query> queries;
  for (Index i = 0; i < n; ++i) {
    queries.push_back(i % 3 ? Query{i, 2, -1600.0 - i % 100}
                            : Query{i, 1, -kInfinity, kInfinity, 7});
  }
  std::vector<std::vector<Index>> found(n);
  search->within_parallel(
      queries, [&](std::size_t i, std::vector<Hit>& hits) { found[i] = columns_of(hits); },
      runtime);
  for (Index first : {0, 2000, n - 250}) {
    search->within({&queries[first], 250}, [&](std::size_t j, std::vector<Hit>& hits) {
      CHECK(found[first + j] == columns_of(hits));
    });
  }
}

TEST(nearest_columns_come_in_order_with_ties_to_the_first) {
  for_all_inputs(173, [](const Input& input, Index n, Runtime& runtime) {
    const std::vector<double> matrix = input.whole();
    const Nearest found =
        nearest(*input.similarity, first_indices(n), first_indices(n), 3, runtime);
    for (Index i = 0; i < n; ++i) {
      std::vector<Index> order = first_indices(n);
      order.erase(order.begin() + i);
      std::stable_sort(order.begin(), order.end(),
                       [&](Index a, Index b) { return matrix[i * n + a] > matrix[i * n + b]; });
      for (Index j = 0; j < 3; ++j) {
        CHECK(found.positions[3 * i + j] ==
              (matrix[i * n + order[j]] > -kInfinity ? order[j] : -1));
      }
    }
  });
}

TEST(a_limit_keeps_the_diagonal_and_the_links_that_reach_it) {
  for_all_inputs(97, [](const Input& input, Index n, Runtime& runtime) {
    std::vector<double> matrix = input.whole(), sorted = matrix, kept(matrix.size());
    std::sort(sorted.begin(), sorted.end());
    const double limit = sorted[sorted.size() * 19 / 20];
    within_limit(*input.similarity, limit, runtime)
        ->select(first_indices(n))
        ->block(first_indices(n), first_indices(n), kept.data());
    for (Index entry = 0; entry < n * n; ++entry) {
      if (entry % (n + 1) && matrix[entry] < limit) matrix[entry] = -kInfinity;
    }
    CHECK(kept == matrix);
  });
}

TEST(a_limit_can_keep_the_links_into_some_columns_only) {
  const double points[] = {0, 1, 2};
  Runtime runtime;
  std::vector<double> kept(3);
  within_limit(*from_points<double>({points, 3, 1}, runtime), -1, runtime, std::vector<Index>{2})
      ->block(std::vector<Index>{1}, first_indices(3), kept.data());
  CHECK(kept == std::vector<double>{-kInfinity, 0, -1});
}

TEST(messages_keep_to_a_limit_that_is_not_stored) {
  for (unsigned seed : {1, 2}) {
    const Input input("limited", 230, seed);
    check_engines_agree(problem_of(input, 2, 0.05), 0.9, 60);
  }
}

TEST(links_within_a_limit_count_against_the_memory_limit) {
  const Input input("planar", 2000, 0);
  Runtime runtime(2, 5e6);
  CHECK(
      fails_with<MemoryLimitError>("limit", [&] { within_limit(*input.similarity, -9, runtime); }));
  CHECK(runtime.reserved() == 0);
  const SimilarityPtr links = within_limit(*input.similarity, -0.01, runtime);
  CHECK(runtime.reserved() > 0);
}

TEST(the_locality_order_of_many_dimensions_gathers_each_clump) {
  constexpr Index n = 4096;
  std::vector<float> values = normal_points(n, 12);
  for (Index i = 0; i < n; ++i) values[12 * i] += 100.0f * (i * 7 / 3 % 4);
  Runtime runtime(2), alone(1);
  const SimilarityPtr points = from_points<float>({values.data(), n, 12}, runtime);
  std::vector<Index> order = locality_order(*points, runtime);
  CHECK(order == locality_order(*points, alone));
  int jumps = 0;
  for (Index j = 1; j < n; ++j) jumps += order[j] * 7 / 3 % 4 != order[j - 1] * 7 / 3 % 4;
  CHECK(jumps < 40);
  std::sort(order.begin(), order.end());
  CHECK(order == first_indices(n));
}

TEST(points_in_the_order_of_a_k_d_tree_keep_it) {
  const Input input("ordered clumps", 1003, 0);
  Runtime runtime(2);
  CHECK(locality_order(*input.similarity, runtime) == first_indices(1003));
}

TEST(the_locality_order_keeps_light_and_heavy_points_apart_and_is_its_own) {
  constexpr Index n = 5000;
  const std::vector<float> values = normal_points(n, 2);
  std::vector<double> weights(n);
  for (Index i = 0; i < n; ++i) weights[i] = i % 3 ? 100 : 1;
  Runtime runtime(2);
  const SimilarityPtr points = from_points<float>({values.data(), n, 2}, runtime);
  const std::vector<Index> order = locality_order(*points, runtime, weights);
  for (Index j = 0; j < n; ++j) weights[j] = order[j] % 3 ? 100 : 1;
  CHECK(std::count(weights.begin() + n / 3 + 64, weights.end(), 1) == 0);
  CHECK(locality_order(*points->select(order), runtime, weights) == first_indices(n));
}
