#include "check.hpp"
#include "problems.hpp"

namespace {

bool identical(const Run& a, const Run& b) {
  return a.evidence == b.evidence && a.self_responsibility == b.self_responsibility &&
         a.history.size() == b.history.size();
}

/// The preference is `factor` times the median.
Problem low_problem(const Input& input, double factor, int threads = 2) {
  const Problem usual = problem_of(input, threads);
  return usual.with_preferences(std::vector<double>(usual.size(), factor * usual.preferences()[0]));
}

void check_no_bit_changes(const std::function<Problem(int)>& on_threads, const Options& options) {
  const Run expected = propagate(on_threads(1), options);
  for (int threads : {2, 5}) CHECK(identical(expected, propagate(on_threads(threads), options)));
  const std::string chosen = instruction_set();
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name);
    const Run run = propagate(on_threads(1), options);
    use_instruction_set(chosen);
    CHECK(identical(expected, run));
  }
}

/// Items of `length` symbols, as strings or as sets.
SimilarityPtr random_items(bool as_sets, Index n, int length, int symbols) {
  std::mt19937 random(1);
  std::vector<std::int64_t> offsets = {0};
  std::vector<Index> members;
  for (Index i = 0; i < n; ++i) {
    for (int j = 0; j < length; ++j) members.push_back(random() % symbols + as_sets * j * symbols);
    offsets.push_back(members.size());
  }
  Runtime runtime;
  if (!as_sets) {
    return from_strings(offsets, std::vector<std::uint32_t>(members.begin(), members.end()),
                        runtime);
  }
  const std::vector<double> ones(members.size(), 1);
  return from_sets({n, length * symbols, offsets, members, ones}, runtime);
}

/// Calls `body` with a problem of large clusters for each kind of source that is searched.
void for_searched_sources(Index n, const std::function<void(const Problem&)>& body) {
  const auto pose = [&](SimilarityPtr source, double preference) {
    const Problem problem(std::move(source), std::vector<double>(n, preference));
    CHECK(has_large_clusters(problem));
    body(problem);
  };
  for (const char* kind : {"terms", "signed terms", "asymmetric", "function", "limited"}) {
    context = kind;
    const Input input(kind, n, 2);
    pose(input.similarity, -10.0 * n);
  }
  context = "strings";
  pose(random_items(false, n, 12, 5), -10.0 * n);
  context = "sets";
  pose(random_items(true, n, 6, 10), -n);
  context = "sets that share next to nothing";
  pose(random_items(true, n, 3, n), -6);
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

// The longest runs forget their first epochs, and restart the decay.
TEST(pruned_equals_dense_where_shortfalls_are_replayed_from_the_start) {
  const Input input("ordered plane", 1100, 7);
  for (double factor : {30, 100}) {
    context = std::to_string(factor) + " times the median";
    const Problem problem = low_problem(input, factor);
    for (int iterations : {40, 90, 700}) check_engines_agree(problem, 0.9, iterations);
    check_engines_agree(problem, 0.7, 25);
  }
}

TEST(recomputed_large_clusters_are_exact_whatever_the_length_of_lists) {
  for (const char* kind : {"integers", "wide", "manhattan", "powered"}) {
    context = kind;
    const Input input(kind, 500, 2);
    const Problem problem = low_problem(input, 200);
    for (int iterations : {3, 40, 120}) check_engines_agree(problem, 0.9, iterations);

    const Options options = fixed_length(0.9, 120, Engine::pruned);
    const auto lists = std::make_shared<Neighbors>(problem, 4);
    const Run run = propagate(problem, options, lists);
    CHECK(identical(run, propagate(problem, options, std::make_shared<Neighbors>(problem, 99))));
  }
}

// The first range just fits in the 16-bit table of whole coordinates.
TEST(large_clusters_of_whole_numbers_are_exact_at_any_range) {
  constexpr Index n = 400, dimensions = 3;
  for (int range : {13000, 40000}) {
    std::mt19937 random(range);
    std::vector<double> points(n * dimensions, 1e9);
    for (Index j = dimensions; j < n * dimensions; ++j)
      points[j] += random() % (2 * range) - 1.0 * range;
    Runtime runtime;
    const Problem problem(
        from_points<double>({points.data(), n, dimensions}, runtime, Metric::euclidean, 1),
        std::vector<double>(n, -1e3 * range));
    CHECK(has_large_clusters(problem));
    check_engines_agree(problem, 0.9, 30);
  }
}

// Clusters are small here, but the opening iterations reach most of the 1.6 billion pairs.
TEST(many_points_whose_distances_are_much_alike_get_short_lists_at_a_low_preference) {
  constexpr Index n = 40000, dimensions = 100;
  const std::vector<float> values = normal_points(n, dimensions);
  Runtime runtime;
  const SimilarityPtr points = from_points<float>({values.data(), n, dimensions}, runtime);
  CHECK(has_large_clusters(Problem(points, std::vector<double>(n, -4000))));
  CHECK(!has_large_clusters(Problem(points, std::vector<double>(n, -200))));
}

// Storing the 9 million pairs that the opening transient reaches would take 250 MB.
TEST(large_clusters_of_points_take_no_memory_for_each_pair) {
  const Input input("wide", 3000, 2);
  const Problem problem = low_problem(input, 200).on(std::make_shared<Runtime>(1, 50e6));
  CHECK(propagate(problem, fixed_length(0.9, 6, Engine::automatic)).history.size() == 6);
}

// Rows this long do not all find room, so some are kept and some are searched again.
TEST(searched_large_clusters_are_exact_on_any_machine) {
  for_searched_sources(1000, [](const Problem& problem) {
    for (int iterations : {4, 60}) check_engines_agree(problem, 0.9, iterations);
    const Options options = fixed_length(0.9, 12, Engine::pruned);
    check_no_bit_changes(
        [&](int threads) { return problem.on(std::make_shared<Runtime>(threads)); }, options);
    CHECK(identical(propagate(problem, options),
                    propagate(problem, options, std::make_shared<Neighbors>(problem, 4))));
  });
}

// Storing the 6 million pairs would take 200 MB.
TEST(large_clusters_of_any_source_take_no_memory_for_each_pair) {
  for_searched_sources(2500, [](const Problem& problem) {
    const Problem within_limit = problem.on(std::make_shared<Runtime>(1, 60e6));
    CHECK(propagate(within_limit, fixed_length(0.9, 5, Engine::automatic)).history.size() == 5);
  });
}

// An offer from outside acts as one more point, which is an exemplar whatever happens.
TEST(an_outside_offer_equals_a_free_exemplar) {
  for (const char* kind : {"ordered plane", "wide", "graph"}) {
    context = kind;
    const Index n = 150;
    const Input input(kind, n, 3);
    const Problem plain = problem_of(input);
    std::vector<double> offers(n, -kInfinity), preferences = plain.preferences();
    std::vector<double> matrix((n + 1) * (n + 1), -kInfinity);
    const std::vector<double> whole = input.whole();
    for (Index i = 0; i < n; ++i) {
      std::copy_n(&whole[i * n], n, &matrix[i * (n + 1)]);
      if (i % 3) matrix[i * (n + 1) + n] = offers[i] = 0.1 * (i % 7) * preferences[0];
    }
    preferences.push_back(0);
    const Problem larger(from_matrix<double>({matrix.data(), n + 1, n + 1}, plain.runtime()),
                         preferences);
    const Options options = fixed_length(0.5, 20, Engine::dense);
    const Problem problem = plain.with_outside_offers(offers);
    std::vector<double> expected = propagate(larger, options).evidence;
    expected.pop_back();
    CHECK(close(expected, propagate(problem, options).evidence, 1e-6));
    check_engines_agree(problem, 0.9, 60);
  }
}

TEST(a_run_converges_without_exemplars_if_all_are_better_off_outside) {
  const Input input("planar", 60, 1);
  const Run run = propagate(problem_of(input).with_outside_offers(std::vector<double>(60, 1)));
  CHECK(run.converged && !run.oscillated && run.history.back().n_exemplars == 0);
}

TEST(pruned_equals_dense_after_the_decay_restarts) {
  for (const char* kind : {"planar", "ordered plane"}) {
    context = kind;
    const Input input(kind, 200, 3);
    check_engines_agree(problem_of(input), 0.9, 700);
  }
}

TEST(threads_and_instruction_sets_change_no_bit) {
  for (const std::string& kind : kinds) {
    context = kind;
    const Input input(kind, 333, 4);
    for (Engine engine : {Engine::dense, Engine::pruned}) {
      check_no_bit_changes([&](int threads) { return problem_of(input, threads); },
                           fixed_length(0.9, 70, engine));
    }
  }
}

// Above 2,048 points the work on the columns is shared out too, and the monitor follows decisions
// from the end of the first window.
TEST(threads_change_no_bit_where_the_column_pass_splits) {
  for (const char* kind : {"ordered plane", "integers"}) {
    const Input input(kind, 2300, 4);
    for (double factor : {1, 40}) {
      context = kind + (" at " + std::to_string(factor));
      check_no_bit_changes([&](int threads) { return low_problem(input, factor, threads); },
                           fixed_length(0.8, 60, Engine::pruned));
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
