#pragma once

#include <memory>
#include <vector>

#include "affinityprop/neighbors.hpp"
#include "affinityprop/problem.hpp"

namespace affinityprop {

/// Columns are summed over blocks of this many rows, and then over the blocks in order. It depends
/// on n alone, so that no count of threads or machines changes a bit of the result.
Index rows_per_block(Index n);

/// One block's share of every column's support, as pages of consecutive columns.
struct BlockSupport {
  static constexpr Index kPage = 8;
  /// Rising; page p starts at column `p * kPage`. Pages of zeros are left out.
  std::vector<Index> pages;
  std::vector<double> values;
};

/// All that the rows need to know of the columns.
struct RowInput {
  /// c(k) = r(k,k) + support(k) of the last iteration, for every point. It starts at 0, or at
  /// -inf for a barred point.
  const double* column_total;
  /// a(i,i) + preference(i), indexed by point. Only the pass's own rows are read.
  const double* own_offer;
  /// The damping of the last iteration, whose availabilities are still to be applied.
  double last_damping;
  double damping;
  /// The lead of a row's best option where it has no other.
  double sole_option_lead;
  /// For each eight rows, whether their components have stopped. Nothing reads what such rows put
  /// out, so a pass may skip them. Empty while none has.
  Span<std::uint8_t> has_stopped = {};
};

/// All that the columns need to know of the rows. A pass fills in its own rows and blocks.
struct RowOutput {
  /// The choice of a row whose best offer is the one from outside.
  static constexpr Index kOutside = -1;

  explicit RowOutput(Index n);

  /// The largest a(i,k) + s(i,k) with k other than i, or the offer from outside.
  std::vector<double> rival;
  /// The column of the largest a(i,k) + s(i,k), which may be i.
  std::vector<Index> choice;
  std::vector<BlockSupport> support;
};

/// Holds the off-diagonal messages of a range of rows for one run.
class RowPass {
 public:
  virtual ~RowPass() = default;

  /// Finishes the last iteration's availabilities, then updates the responsibilities.
  virtual void run(const RowInput& input, RowOutput& output) = 0;

  // Only an engine that stores all messages has the rest. Both first finish the availabilities.

  /// Whether each off-diagonal entry of R + A is near its value at the last call.
  virtual bool is_steady(const RowInput& /*input*/, double /*tolerance*/, double /*typical*/) {
    return false;
  }

  /// Row-major n by n, with nothing of meaning on the diagonals.
  struct Messages {
    std::vector<double> responsibility, availability;
  };
  /// Ends the run.
  virtual Messages take_messages(const RowInput& /*input*/) { return {}; }
};

/// Whether the pruned engine should recompute what it would otherwise store. It reads sample rows.
bool has_large_clusters(const Problem& problem);

/// The pruned engine that propagate() would choose, for the rows of blocks [first_block,
/// last_block). It keeps `neighbors`, if given, which nothing else may change while the pass is in
/// use.
std::unique_ptr<RowPass> pruned_rows(const Problem& problem, std::shared_ptr<Neighbors> neighbors,
                                     Index first_block, Index last_block, bool large_clusters);

}  // namespace affinityprop
