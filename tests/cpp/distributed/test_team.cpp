#include "distributed/local_team.hpp"

namespace {

const Options kShort = fixed_length(0.9, 40, Engine::pruned);

Run run_on(LocalTeam& team, const Problem& problem) {
  return propagate(problem, kShort, first_indices(problem.size()), team.bounds(), team.link());
}

}  // namespace

TEST(rows_are_split_into_rising_ranges_for_at_most_the_workers) {
  for (Index n : {1, 63, 64, 65, 1000, 5'000'000}) {
    for (int workers : {1, 2, 7, 5000}) {
      const std::vector<Index> bounds = split_rows(n, workers);
      CHECK(bounds.front() == 0 && bounds.back() == n);
      CHECK(bounds.size() <= workers + 1u);
      CHECK(std::adjacent_find(bounds.begin(), bounds.end(), std::greater_equal<>()) ==
            bounds.end());
    }
  }
}

TEST(workers_pass_the_messages_of_one_process_on_every_kind_of_input) {
  for (const std::string& kind : kinds) {
    context = kind;
    const Input input(kind, 200, 1);
    LocalTeam team(input.similarity, 3);
    CHECK(team.bounds().size() == 4);
    // The second run meets the workers' state from the first.
    for (double q : {0.5, 0.2}) {
      const Problem problem = problem_of(input, 2, q);
      CHECK(run_on(team, problem).evidence == propagate(problem, kShort).evidence);
    }
  }
}

TEST(a_damaged_request_is_refused) {
  const Input input("wide", 130, 1);
  const Problem problem = problem_of(input);
  for (int damaged_request : {0, 2}) {
    for (bool is_shared : {false, true}) {
      LocalTeam team(input.similarity, 2);
      team.tamper = [&, seen = 0](Message& shared, Message& own) mutable {
        if (seen++ == damaged_request) (is_shared ? shared : own).pop_back();
      };
      CHECK(fails_with("malformed", [&] { run_on(team, problem); }));
    }
  }
}

TEST(a_worker_refuses_rows_outside_its_slab) {
  const Input input("asymmetric", 200, 1);
  LocalTeam team(input.whole(), 200, 2);
  const std::vector<Index> split = {0, 200};
  CHECK(fails_with("slab", [&] {
    propagate(problem_of(input), kShort, first_indices(200), split, team.link());
  }));
}

TEST(workers_know_the_offers_from_outside) {
  const Input input("wide", 200, 3);
  LocalTeam team(input.similarity, 3);
  const Problem plain = problem_of(input);
  const Problem problem =
      plain.with_outside_offers(std::vector<double>(200, 0.5 * plain.preferences()[0]));
  CHECK(run_on(team, problem).evidence == propagate(problem, kShort).evidence);
}

TEST(a_matrix_that_lies_with_the_workers_gives_the_clustering_of_one_process) {
  const Index n = 540;
  std::vector<double> matrix = Input("planar", n, 2).whole();
  // Makes the first rows copies of one another, so that the slabs have to move.
  for (Index i = 0; i < n; ++i) {
    for (Index k = 0; k < n; ++k) matrix[i * n + k] = matrix[std::max(i, 19) * n + std::max(k, 19)];
  }
  Runtime runtime;
  for (const std::string variant : {"default", "weights", "count", "swap"}) {
    context = variant;
    ClusterOptions options;
    options.messages.engine = Engine::pruned;
    options.messages.damping = 0.7;
    for (Index i = 0; variant == "weights" && i < n; ++i) options.weights.push_back(i % 3);
    if (variant == "count") options.n_clusters = 40;
    if (variant == "swap") options.refine = Refine::swap, options.certify = true;
    const Clustering alone = cluster(from_matrix<double>({matrix.data(), n, n}, runtime), options);

    LocalTeam team(matrix, n, 3);
    const auto deal = [&](const std::vector<Index>& bounds) { team.deal(bounds); };
    options.propagator = propagator_on(team.link(), 3, n, deal);
    options.runtime = std::make_shared<Runtime>(1);
    const Clustering spread = cluster(from_team(team.link()), options);
    CHECK(spread.labels == alone.labels && spread.run.evidence == alone.run.evidence);
    CHECK(spread.preference == alone.preference && spread.upper_bound == alone.upper_bound);
  }
}
