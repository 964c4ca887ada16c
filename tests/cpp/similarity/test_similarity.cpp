#include <algorithm>

#include "check.hpp"
#include "inputs.hpp"

namespace {

/// Calls `body(input, n, runtime)` for every kind of input on every instruction set.
template <class Body>
void for_all_inputs(Index n, Body&& body) {
  const std::string chosen = instruction_set();
  Runtime runtime(2);
  unsigned seed = 0;
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name);
    for (const std::string& kind : kinds) {
      context = kind + ", " + name;
      body(Input(kind, n, ++seed), n, runtime);
    }
  }
  use_instruction_set(chosen);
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
    const auto search = input.similarity->search(columns, runtime);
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
      CHECK(std::equal(order.begin(), order.begin() + 3, found.positions.begin() + 3 * i));
    }
  });
}

TEST(interchangeable_points_of_a_matrix_are_copies) {
  // Points 0 and 2 are alike. Point 3 has their row, but not their column.
  const double matrix[] = {9, -4, 0, 0, -4, 9, -4, -7, 0, -4, 9, 0, 0, -4, 0, 9};
  Runtime runtime;
  const Copies copies = from_matrix<double>({matrix, 4, 4}, runtime)->copies(runtime);
  CHECK(copies.first == std::vector<Index>{0, 1, 0, 3});
  CHECK(copies.similarity == std::vector<double>{0, -4, 0, 0});
}
