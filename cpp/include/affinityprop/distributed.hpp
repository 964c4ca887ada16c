#pragma once

// The pruned engine across processes. The caller carries the messages between them.

#include <functional>
#include <memory>
#include <vector>

#include "affinityprop/cluster.hpp"

namespace affinityprop {

/// Only the same version of the library, on the same byte order, can read one.
using Message = std::vector<std::uint8_t>;
using MessageView = Span<std::uint8_t>;

/// Holds the lists and messages of a range of rows, and answers one driver.
class Worker {
 public:
  /// `source` is the whole similarity, or a slab with the worker's rows.
  Worker(SimilarityPtr source, std::shared_ptr<Runtime> runtime);
  ~Worker();

  /// A reply that the caller has let go of lends its memory to the next.
  std::shared_ptr<const Message> answer(MessageView shared, MessageView own);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// The driver's way to its workers.
struct Team {
  using ReplySink = std::function<void(std::size_t worker, MessageView reply)>;

  /// Worker w has the source's rows from `bounds()[w]` up to `bounds()[w + 1]`.
  std::function<std::vector<Index>()> bounds;
  /// Has each worker w whose `own[w]` is not empty answer `(shared, own[w])`, all at once, and
  /// passes their replies to the sink in the order of the workers.
  std::function<void(Message shared, std::vector<Message> own, const ReplySink&)> exchange;
};

/// Bounds that split n rows about evenly, in whole blocks, among at most `workers` workers.
std::vector<Index> split_rows(Index n, int workers);

/// Passes messages on the team, with the same bits as the pruned engine gives in one process.
/// The problem's similarity is the selection `points` of the workers' source, and the workers take
/// the ranges `split` of it. They keep their lists for as long as these serve the next problem.
Run propagate(const Problem& problem, const Options& options, Indices points, Indices split,
              const Team& team);

/// Has the team take these as its `bounds`. Workers that hold the whole source need not move.
using Deal = std::function<void(const std::vector<Index>& bounds)>;

/// For `ClusterOptions`: passes the messages of each run on at most this many of the team.
Propagator propagator_on(Team team, int workers, Index source_size, Deal deal);

/// Consecutive rows of a square matrix from `first_row` on, in chunks whose rows are contiguous. It
/// is for a Worker, and knows nothing of the other rows. `distance_power` is as in MatrixForm.
template <class T>
SimilarityPtr from_slab(const std::vector<MatrixView<T>>& chunks, Index first_row, Runtime& runtime,
                        double distance_power = 0);

/// The matrix whose slabs the team holds. All but `block` is computed where the rows are.
SimilarityPtr from_team(Team team);

}  // namespace affinityprop
