#include "check.hpp"
#include "inputs.hpp"

TEST(bad_data_is_refused_by_name) {
  Runtime runtime;
  const double with_nan[] = {0, 1, std::nan(""), 3}, with_infinity[] = {0, kInfinity, 2, 3};
  CHECK(fails_with("NaN at row 1, column 0",
                   [&] { from_matrix<double>({with_nan, 2, 2}, runtime); }));
  CHECK(fails_with("+inf at row 0", [&] { from_matrix<double>({with_infinity, 2, 2}, runtime); }));
  CHECK(fails_with("square", [&] { from_matrix<double>({with_nan, 1, 2}, runtime); }));
  CHECK(fails_with("NaN at row 2", [&] { from_points<double>({with_nan, 4, 1}, runtime); }));
  CHECK(fails_with("empty", [&] { from_points<double>({with_nan, 0, 1}, runtime); }));
  CHECK(fails_with("null", [&] { from_points<double>({nullptr, 4, 1}, runtime); }));
  const double huge[] = {0, 1e200};
  CHECK(fails_with("overflow", [&] { from_points<double>({huge, 2, 1}, runtime); }));
}

TEST(corrupt_sparse_arrays_are_refused) {
  const std::vector<double> values = {1, 1};
  const auto is_refused = [&](std::vector<std::int64_t> offsets, std::vector<Index> indices) {
    return fails_with("corrupt", [&] { from_graph({2, 2, offsets, indices, values}); });
  };
  CHECK(!is_refused({0, 1, 2}, {1, 0}));
  CHECK(is_refused({0, 1, 3}, {1, 0}));
  CHECK(is_refused({0, 2, 1}, {0, 1}));
  CHECK(is_refused({0, 1}, {1, 0}));
  CHECK(is_refused({0, 1, 2}, {2, 0}));
  CHECK(is_refused({0, 1, 2}, {-1, 0}));
  CHECK(is_refused({0, 2, 2}, {1, 1}));
}

TEST(bad_problems_and_options_are_refused_by_name) {
  const Input input("planar", 3, 0);
  CHECK(fails_with("preference", [&] { Problem(input.similarity, {-1, -1}); }));
  CHECK(fails_with("preference", [&] { Problem(input.similarity, {-1, -1, kInfinity}); }));
  CHECK(fails_with("weights", [&] { Problem(input.similarity, {-1, -1, -1}, {1, 0, 1}); }));
  const Problem problem(input.similarity, {-1, -1, -1});
  CHECK(fails_with("out of range", [&] { assign(problem, {3}); }));
  Options options;
  options.damping = 1;
  CHECK(fails_with("damping", [&] { propagate(problem, options); }));
  options = {};
  options.engine = Engine::pruned;
  options.keep_messages = true;
  CHECK(fails_with("engine", [&] { propagate(problem, options); }));
}

TEST(both_engines_stop_at_the_memory_limit) {
  const Input input("planar", 2000, 0);
  const Problem problem(input.similarity, std::vector<double>(2000, -50), {}, {},
                        std::make_shared<Runtime>(2, 2e6));
  for (Engine engine : {Engine::dense, Engine::pruned}) {
    Options options;
    options.engine = engine;
    CHECK(fails_with<MemoryLimitError>("max_memory", [&] { propagate(problem, options); }));
  }
}

TEST(an_exception_on_any_thread_reaches_the_caller) {
  const auto failing = from_function(600, [](Indices rows, Indices columns, double* out) {
    if (rows[0] > 300) throw std::range_error("the caller's own");
    std::fill_n(out, rows.size() * columns.size(), -1.0);
  });
  const Problem problem(failing, std::vector<double>(600, -1), {}, {},
                        std::make_shared<Runtime>(3));
  CHECK(fails_with<std::range_error>("the caller's own", [&] { propagate(problem); }));
}
