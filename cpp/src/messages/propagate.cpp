// The loop that drives every engine.

#include "affinityprop/propagate.hpp"

#include "base/common.hpp"
#include "messages/column_pass.hpp"
#include "messages/engines.hpp"
#include "messages/monitor.hpp"

namespace affinityprop {
namespace {

/// A pass over a small problem is too short to read the clock in each.
constexpr std::size_t kIterationsPerCheckpoint = 16;
/// Looking for settled components costs about a tenth of an iteration.
constexpr std::size_t kIterationsPerComponentCheck = 8;

Run drive(const Problem& problem, const Options& options, RowPass& rows) {
  const bool by_criterion = options.convergence == Convergence::criterion;
  Monitor monitor(problem, options);
  ColumnPass columns(problem, options);
  RowOutput output(problem.size());
  Run run;
  run.history.reserve(256);
  while (!run.converged && monitor.has_iterations_left()) {
    if (run.history.size() % kIterationsPerCheckpoint == 0) problem.runtime().checkpoint();
    const Guidance guidance = monitor.guidance();
    rows.run(columns.input(guidance.damping), output);
    const Decisions decisions = columns.run(output, guidance);
    run.history.push_back(monitor.record(decisions));

    if (by_criterion) {
      run.converged =
          rows.is_steady(columns.input(guidance.damping), options.tolerance, columns.typical()) &&
          decisions.unsteady == 0 && monitor.has_exemplars();
    } else {
      const Monitor::Verdict verdict = monitor.judge(columns, output);
      run.converged = verdict != Monitor::Verdict::go_on;
      run.needs_search = verdict == Monitor::Verdict::leave_to_search;
      if (guidance.follows_decisions && run.history.size() % kIterationsPerComponentCheck == 0) {
        columns.stop_settled_components(output, run.history.back().window);
      }
    }
    if (options.callback && options.callback(run.history.back())) break;
  }

  if (options.keep_messages) {
    RowPass::Messages messages = rows.take_messages(columns.input(run.history.back().damping));
    run.responsibility = std::move(messages.responsibility);
    run.availability = std::move(messages.availability);
    for (std::size_t n = problem.size(), k = 0; k < n; ++k) {
      run.responsibility[k * (n + 1)] = columns.self_responsibility[k];
      run.availability[k * (n + 1)] = columns.self_availability[k];
    }
  }
  run.oscillated = run.needs_search || run.history.back().damping > run.history[0].damping;
  run.evidence = std::move(columns.evidence);
  run.self_responsibility = std::move(columns.self_responsibility);
  return run;
}

}  // namespace

Run propagate(const Problem& problem, const Options& options, RowPass& rows) {
  require(!needs_all_messages(options),
          "engine must be dense for keep_messages and for the criterion options");
  return drive(problem, options, rows);
}

Run propagate(const Problem& problem, const Options& options,
              std::shared_ptr<Neighbors> neighbors) {
  if (uses_dense_engine(problem, options)) {
    return drive(problem, options, *dense_rows(problem, options));
  }
  return propagate(problem, options,
                   *pruned_rows(problem, std::move(neighbors), 0, block_count(problem.size()),
                                has_large_clusters(problem)));
}

}  // namespace affinityprop
