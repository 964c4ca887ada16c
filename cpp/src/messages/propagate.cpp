// The loop that drives every engine.

#include "affinityprop/propagate.hpp"

#include <tuple>

#include "base/common.hpp"
#include "messages/column_pass.hpp"
#include "messages/dense/dense.hpp"
#include "messages/monitor.hpp"
#include "messages/pruned.hpp"

namespace affinityprop {
namespace {

/// Up to this many points the dense arrays beat any bookkeeping.
constexpr Index kAlwaysDense = 100;
/// Up to this many they stay in the cache, and beat lists that hold a good share of each row.
constexpr Index kDenseInCache = 1400;

/// A cluster grows until its members' gains over its rim pay for an exemplar. This asks whether,
/// for a few rows, a sixth of all points fall far short of that.
bool has_huge_clusters(const Problem& problem) {
  constexpr Index kRows = 6;
  const Index n = problem.size();
  const Indices candidates = problem.candidates();
  std::vector<Index> rows;
  for (Index j = 0; j < kRows; ++j) rows.push_back(candidates[j * candidates.size() / kRows]);
  std::vector<double> values(kRows * candidates.size());
  problem.similarity().block(rows, candidates, values.data());
  const std::size_t rim = n / 6;
  Index votes = 0;
  for (Index j = 0; j < kRows && rim < candidates.size(); ++j) {
    double* const row = &values[j * candidates.size()];
    std::nth_element(row, row + rim, row + candidates.size(), std::greater<>());
    const double gains = std::accumulate(row, row + rim, 0.0) - rim * row[rim];
    votes += 4 * gains < row[rim] - problem.preferences()[rows[j]];
  }
  return 2 * votes >= kRows;
}

/// Whether an automatic choice falls on the dense engine for a problem that is not tiny.
bool beats_long_lists(const Problem& problem, const Options& options) {
  const double n = problem.size();
  return options.engine == Engine::automatic && n <= kDenseInCache &&
         !problem.similarity().traits().sparse && !suits_tiles(problem) &&
         problem.runtime().has_room_for(32 * n * n) && has_huge_clusters(problem);
}

bool needs_dense(const Options& options) {
  return options.keep_messages || options.convergence == Convergence::criterion;
}

/// `dense` is `rows`, where that is the dense engine.
Run drive(const Problem& problem, const Options& options, RowPass& rows, DenseRows* dense) {
  require(dense || !needs_dense(options),
          "engine must be dense for keep_messages and for the criterion options");
  const bool by_criterion = options.convergence == Convergence::criterion;
  Monitor monitor(options, static_cast<Index>(problem.candidates().size()));
  ColumnPass columns(problem, options.seed,
                     by_criterion ? std::optional(options.tolerance) : std::nullopt);
  RowOutput output(problem.size());
  Run run;
  while (!run.converged && monitor.has_iterations_left()) {
    const Guidance guidance = monitor.guidance();
    const double damping = guidance.damping;
    rows.run(columns.input(damping), output);
    const Decisions decisions = columns.run(output, guidance);
    run.history.push_back(monitor.record(decisions));

    if (by_criterion) {
      dense->settle(columns.column_total.data(), damping);
      run.converged = dense->criterion_is_steady(options.tolerance, columns.typical()) &&
                      decisions.unsteady == 0 && decisions.exemplars > 0;
    } else {
      run.converged = monitor.exemplars_are_stable() &&
                      (options.convergence == Convergence::exemplars ||
                       (decisions.drifting == 0 && columns.choices_are_exemplars(output)));
      if (!run.converged && monitor.is_stuck()) columns.nudge_stray_choices(output);
    }
    if (options.callback && options.callback(run.history.back())) break;
  }

  if (options.keep_messages) {
    dense->settle(columns.column_total.data(), run.history.back().damping);
    std::tie(run.responsibility, run.availability) = dense->take_messages();
    for (std::size_t n = problem.size(), k = 0; k < n; ++k) {
      run.responsibility[k * (n + 1)] = columns.self_responsibility[k];
      run.availability[k * (n + 1)] = columns.self_availability[k];
    }
  }
  run.oscillated = columns.has_nudged() || run.history.back().damping > run.history[0].damping;
  run.evidence = std::move(columns.evidence);
  run.self_responsibility = std::move(columns.self_responsibility);
  return run;
}

}  // namespace

Run propagate(const Problem& problem, const Options& options, RowPass& rows) {
  return drive(problem, options, rows, nullptr);
}

bool uses_dense_engine(const Problem& problem, const Options& options) {
  const bool dense_pays = problem.size() <= kAlwaysDense && !problem.similarity().traits().sparse;
  return options.engine == Engine::dense ||
         (options.engine == Engine::automatic && (dense_pays || needs_dense(options)));
}

Run propagate(const Problem& problem, const Options& options,
              std::shared_ptr<Neighbors> neighbors) {
  if (uses_dense_engine(problem, options) || beats_long_lists(problem, options)) {
    DenseRows rows(problem, options.convergence == Convergence::criterion, options.keep_messages);
    return drive(problem, options, rows, &rows);
  }
  const Index blocks = (problem.size() - 1) / rows_per_block(problem.size()) + 1;
  return propagate(problem, options, *pruned_rows(problem, std::move(neighbors), 0, blocks));
}

}  // namespace affinityprop
