#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "affinityprop/neighbors.hpp"
#include "affinityprop/problem.hpp"
#include "affinityprop/row_pass.hpp"

namespace affinityprop {

enum class Engine { automatic, dense, pruned };

enum class Convergence {
  /// The exemplars are stable, every point has chosen one, and no decision is about to flip.
  automatic,
  /// The exemplars are stable for a window.
  exemplars,
  /// No entry of R + A changes by more than the relative tolerance. Needs the dense engine.
  criterion,
};

/// The state after an iteration.
struct Progress {
  int iteration;
  Index n_exemplars;
  /// How many points became, or stopped being, exemplars.
  Index n_changed;
  double damping;
  /// For how many iterations the exemplars have been the same, and how many are needed.
  int stable, window;
};

struct Options {
  /// In [0, 1). Higher is slower and steadier. Unset starts at 0.9, or lower under a limit of fewer
  /// than 200 iterations, and rises on broad oscillation.
  std::optional<double> damping;
  Convergence convergence = Convergence::automatic;
  /// Unset, both scale with 1 / (1 - damping).
  std::optional<int> window, max_iterations;
  double tolerance = 1e-6;
  /// Seeds the tiny amounts by which preferences are lowered to break ties.
  std::uint64_t seed = 0;
  /// Both engines pass the same messages. The dense one stores them all.
  Engine engine = Engine::automatic;
  /// Return R and A whole. Needs the dense engine.
  bool keep_messages = false;
  /// Called after each iteration; true stops the run.
  std::function<bool(const Progress&)> callback;
};

struct Run {
  bool converged = false;
  /// Whether the damping was raised, or the run `needs_search`. Local search is then likely to
  /// improve on the exemplars.
  bool oscillated = false;
  /// Whether the run left undecided some points that more messages would not settle. Its exemplars
  /// are then only a start for local search.
  bool needs_search = false;
  std::vector<Progress> history;
  /// The diagonal of R + A: positive for exemplars.
  std::vector<double> evidence;
  /// The diagonal of R.
  std::vector<double> self_responsibility;
  /// Row-major n by n, or empty.
  std::vector<double> responsibility, availability;
};

/// Whether the options, or a small problem, call for all messages to be stored.
bool uses_dense_engine(const Problem& problem, const Options& options);

/// Passes messages until they converge or reach the limit. Give `neighbors` to reuse lists.
Run propagate(const Problem& problem, const Options& options = {},
              std::shared_ptr<Neighbors> neighbors = nullptr);

/// The same loop over a fresh row pass of the caller's, such as one that spans machines.
Run propagate(const Problem& problem, const Options& options, RowPass& rows);

}  // namespace affinityprop
