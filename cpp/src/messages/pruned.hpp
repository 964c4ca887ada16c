#pragma once

// What the two layouts of the pruned engine share. kernels/group_data.hpp explains the terms.

#include <utility>

#include "affinityprop/row_pass.hpp"
#include "base/common.hpp"
#include "base/platform.hpp"
#include "messages/kernels.hpp"

namespace affinityprop {

/// Asks for what every iteration touches of a group: all before its past, and one step of that.
template <class Group>
AFFINITYPROP_INLINE void prefetch_head(const Group& group, const MeanBest& mean_best,
                                       const Window& window) {
  const char* const first = reinterpret_cast<const char*>(&group);
  prefetch(first, reinterpret_cast<const char*>(mean_best.past) - first);
  prefetch(&mean_best.past[std::max(window.steps - 1, 0)], 1);
}

/// Derives the columns' terms, and takes blocks of rows through a layout.
class PrunedRows : public RowPass {
 public:
  void run(const RowInput& input, RowOutput& output) final;

 protected:
  struct Task {
    const RowInput& input;
    RowOutput& output;
    /// The block's place among this pass's, its rows, and where its support goes.
    std::size_t block;
    Index first_row, last_row;
    BlockSupport& support;
    int thread;
  };

  /// `bytes_per_row` is what the layout takes before any list grows.
  PrunedRows(const Problem& problem, Index first_block, Index last_block, double bytes_per_row);

  /// Comes before an iteration's blocks.
  virtual void advance(const RowInput& input) = 0;
  virtual void iterate(const Task& task) = 0;

  /// Counts a block's lists against the memory limit, whenever they pass their largest size so far.
  void account(const Task& task, std::size_t bytes) {
    bytes += task.support.values.capacity() * sizeof(double);
    std::size_t& counted = block_bytes_[task.block];
    if (bytes > counted) memory_.add(static_cast<double>(bytes - std::exchange(counted, bytes)));
  }

  Problem problem_;
  ColumnTerms terms_ = {};
  Window window_ = {};
  /// What every shortfall must first be multiplied by: 1 unless the decay restarts.
  double rescale_ = 1;

 private:
  void advance_terms(const RowInput& input);

  Index first_block_;
  Reservation memory_;
  std::vector<double> availability_, surplus_;
  std::vector<const double*> past_surplus_;
  /// kWindow values for each point, touched only where it has a surplus.
  std::unique_ptr<double[]> surplus_store_;
  std::vector<std::size_t> block_bytes_;
};

std::unique_ptr<RowPass> list_rows(const Problem& problem, std::shared_ptr<Neighbors> neighbors,
                                   Index first_block, Index last_block);

/// Whether the points have few dimensions, and are numbered for locality.
bool suits_tiles(const Problem& problem);
std::unique_ptr<RowPass> tile_rows(const Problem& problem, Index first_block, Index last_block);

inline Lanes same_lanes(double value) {
  Lanes lanes;
  std::fill_n(lanes.lane, kGroupRows, value);
  return lanes;
}

/// The M that a group of `size` rows starts with. Nothing beats a lane without a row.
inline Lanes first_mean_best(Index size) {
  Lanes lanes = same_lanes(kInfinity);
  std::fill_n(lanes.lane, size, 0.0);
  return lanes;
}

inline void rescale_shortfalls(Lanes& shortfalls, double factor) {
  for (double& value : shortfalls.lane) value = value == -kInfinity ? value : value * factor;
}

}  // namespace affinityprop
