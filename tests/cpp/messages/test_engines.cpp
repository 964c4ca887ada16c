#include "check.hpp"
#include "problems.hpp"

namespace {

bool identical(const Run& a, const Run& b) {
  return a.evidence == b.evidence && a.self_responsibility == b.self_responsibility &&
         a.history.size() == b.history.size();
}

}  // namespace

// Points at 0, 1 and 3 with preference -5 and no damping. The rows' best offers are -1, -1 and -4,
// and their second best -5, -4 and -5, so r(0,1) = 4, r(1,0) = 3 and r(2,1) = 1. Column 1 then has
// support 5 against r(1,1) = -4.
TEST(first_iteration_matches_a_calculation_on_paper) {
  const double points[] = {0, 1, 3};
  Runtime runtime;
  const Problem problem(from_points<double>({points, 3, 1}, runtime), {-5, -5, -5});
  Options options = fixed_length(0, 1, Engine::dense);
  options.keep_messages = true;
  const Run run = propagate(problem, options);
  CHECK(close(run.responsibility, {-4, 4, -8, 3, -4, -3, -5, 1, -1}, 1e-8));
  CHECK(close(run.availability, {3, -3, -1, -4, 5, -1, -1, 0, 0}, 1e-8));
  CHECK(close(propagate(problem, fixed_length(0, 1, Engine::pruned)).evidence, {-1, 1, -1}, 1e-8));

  const Assignment result = assign(problem, exemplars_of(propagate(problem)));
  CHECK(result.exemplars == std::vector<Index>{1});
  CHECK(result.net_similarity == -10);
}

TEST(pruned_equals_dense_on_every_kind_of_input) {
  for (const std::string& kind : kinds) {
    context = kind;
    const Input input(kind, 230, 1);
    for (int iterations : {1, 2, 10, 50, 160})
      check_engines_agree(problem_of(input), 0.9, iterations);
  }
}

// Oscillation amplifies rounding, so these runs are short.
TEST(pruned_equals_dense_while_oscillating) {
  for (const std::string& kind : kinds) {
    context = kind;
    const Input input(kind, 150, 2);
    check_engines_agree(problem_of(input, 2, 0.05), 0.5, 30);
    check_engines_agree(problem_of(input), 0.2, 15);
    check_engines_agree(problem_of(input), 0, 6);
  }
}

// Clusters this large reach too many pages to store.
TEST(pruned_equals_dense_where_shortfalls_are_replayed_from_the_start) {
  const Input input("ordered plane", 1100, 7);
  const double median = problem_of(input).preferences()[0];
  for (double factor : {30, 100}) {
    context = std::to_string(factor) + " times the median";
    const Problem problem(input.similarity, std::vector<double>(1100, factor * median));
    for (int iterations : {40, 90, 700}) check_engines_agree(problem, 0.9, iterations);
    check_engines_agree(problem, 0.7, 50);
  }
}

TEST(pruned_equals_dense_after_the_decay_restarts) {
  for (const char* kind : {"planar", "ordered plane"}) {
    context = kind;
    const Input input(kind, 200, 3);
    check_engines_agree(problem_of(input), 0.9, 700);
  }
}

TEST(threads_and_instruction_sets_change_no_bit) {
  const std::string chosen = instruction_set();
  for (const std::string& kind : kinds) {
    const Input input(kind, 333, 4);
    for (Engine engine : {Engine::dense, Engine::pruned}) {
      const Options options = fixed_length(0.9, 70, engine);
      const Run expected = propagate(problem_of(input, 1), options);
      for (int threads : {2, 5}) {
        context = kind + ", threads " + std::to_string(threads);
        CHECK(identical(expected, propagate(problem_of(input, threads), options)));
      }
      for (const std::string& name : instruction_sets()) {
        context = kind + ", " + name;
        use_instruction_set(name);
        CHECK(identical(expected, propagate(problem_of(input, 1), options)));
      }
      use_instruction_set(chosen);
    }
  }
}

TEST(the_length_of_lists_changes_no_bit) {
  for (const std::string& kind : kinds) {
    context = kind;
    const Input input(kind, 250, 5);
    const Problem problem = problem_of(input);
    const Options options = fixed_length(0.9, 120, Engine::pruned);
    const auto lists = std::make_shared<Neighbors>(problem, 1);
    const Run expected = propagate(problem, options, lists);
    CHECK(identical(expected, propagate(problem, options, lists)));
    CHECK(identical(expected,
                    propagate(problem, options, std::make_shared<Neighbors>(problem, 999))));
  }
}

TEST(lists_stay_far_shorter_than_rows) {
  const Input input("wide", 1500, 6);
  const Problem problem = problem_of(input);
  const auto lists = std::make_shared<Neighbors>(problem);
  CHECK(propagate(problem, {}, lists).converged);
  CHECK(lists->bytes() > 0 && lists->bytes() < 1500 * 1500 * 12 / 5);
}
