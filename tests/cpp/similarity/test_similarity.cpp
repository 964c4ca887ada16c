#include <algorithm>

#include "inputs.hpp"

TEST(interchangeable_points_of_a_matrix_are_copies) {
  // Points 0 and 2 are alike. Point 3 has their row, but not their column.
  const double matrix[] = {9, -4, 0, 0, -4, 9, -4, -7, 0, -4, 9, 0, 0, -4, 0, 9};
  Runtime runtime;
  const Copies copies = from_matrix<double>({matrix, 4, 4}, runtime)->copies(runtime);
  CHECK(copies.first == std::vector<Index>{0, 1, 0, 3});
  CHECK(copies.similarity == std::vector<double>{0, -4, 0, 0});
}

TEST(cosine_and_correlation_ignore_a_rows_length_dense_or_sparse) {
  // Two parallel rows, their opposite, a row of zeros and a constant one.
  const std::vector<double> values = {1, 2, 0, 3e200, 6e200, 0, -1, -2, 0, 0, 0, 0, 5, 5, 5};
  const std::vector<std::int64_t> offsets = {0, 3, 6, 9, 12, 15};
  const std::vector<Index> indices = {0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2};
  Runtime runtime;
  for (Metric metric : {Metric::cosine, Metric::correlation}) {
    const bool centred = metric == Metric::correlation;
    const double to_constant = centred ? -1 : 3 / std::sqrt(15) - 1;
    const double expected[] = {0, 0, -2, -1, to_constant, -1, -1, -1, 0, centred ? 0.0 : -1.0};
    for (const SimilarityPtr& source :
         {from_points<double>({values.data(), 5, 3}, runtime, metric, 1),
          from_sparse_points({5, 3, offsets, indices, values}, runtime, metric, 1)}) {
      double found[10];
      source->block(std::vector<Index>{0, 3}, first_indices(5), found);
      for (int j = 0; j < 10; ++j) CHECK(std::abs(found[j] - expected[j]) < 1e-14);
      CHECK(source->copies(runtime).first[1] == 0);
    }
  }
}

TEST(distances_are_read_in_place_from_a_matrix_or_a_graph) {
  std::vector<double> values = {-1e-16, 3, kInfinity, 0};
  const std::vector<std::int64_t> offsets = {0, 2, 4};
  const std::vector<Index> indices = {0, 1, 0, 1};
  Runtime runtime;
  const auto as_matrix = [&] { return from_matrix<double>({values.data(), 2, 2}, runtime, {2}); };
  const auto as_graph = [&] { return from_graph({2, 2, offsets, indices, values}, 2); };
  for (const SimilarityPtr& source : {as_matrix(), as_graph()}) {
    std::vector<double> found(4);
    source->block(first_indices(2), first_indices(2), found.data());
    CHECK(found == std::vector<double>{0, -9, -kInfinity, 0});
  }
  for (const auto& [bad, words] : {std::pair{-0.5, "negative distance at row 0, column 1"},
                                   {std::nan(""), "NaN"},
                                   {1e200, "overflows"}}) {
    values[1] = bad;
    CHECK(fails_with(words, as_matrix) && fails_with(words, as_graph));
  }
}

TEST(condensed_distances_stand_for_their_square) {
  const std::vector<float> values = {1, 2, 3, 4, 5, 6};
  Runtime runtime;
  const SimilarityPtr source = from_condensed<float>(values, runtime, 1);
  std::vector<double> found(16);
  source->block(first_indices(4), first_indices(4), found.data());
  CHECK(found == std::vector<double>{0, -1, -2, -3, -1, 0, -4, -5, -2, -4, 0, -6, -3, -5, -6, 0});
  CHECK(quantile(*source, 0.5, {}, {}, 0, runtime) == -3.5);
  CHECK(fails_with("condensed", [&] { from_condensed<float>({values.data(), 5}, runtime, 1); }));
}

TEST(a_normalised_copy_and_a_screen_count_against_the_memory_limit) {
  const std::vector<float> values(1000 * 200, 1);
  const MatrixView<float> view = {values.data(), 1000, 200};
  Runtime runtime(1, 3e5);
  CHECK(fails_with<MemoryLimitError>("normalised",
                                     [&] { from_points(view, runtime, Metric::cosine); }));
  const SimilarityPtr points = from_points(view, runtime);
  CHECK(fails_with<MemoryLimitError>("copy",
                                     [&] { make_search(*points, first_indices(9), runtime); }));
}
