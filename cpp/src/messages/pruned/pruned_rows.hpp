#pragma once

// The frame of an iteration of either pruned engine. kernels.hpp explains the terms.

#include <utility>

#include "base/common.hpp"
#include "base/platform.hpp"
#include "messages/engines.hpp"
#include "messages/pruned/history.hpp"

namespace affinityprop {

inline Lanes same_lanes(double value) {
  Lanes lanes;
  std::fill_n(lanes.lane, kGroupRows, value);
  return lanes;
}

/// Up to kGroupRows consecutive rows, with entries of type `Entries` that extends Tracked.
template <class Entries>
struct Group {
  Group(Index first_row, Index last_row)
      : first_row(first_row), size(std::min(kGroupRows, last_row - first_row)) {
    mean_best.now = same_lanes(kInfinity);
    std::fill_n(mean_best.now.lane, size, 0.0);
  }

  Index tracked_count() const { return static_cast<Index>(tracked.size()); }

  /// The row of a lane, or the last row for a lane without one.
  Index row(int lane) const { return first_row + std::min(lane, size - 1); }

  Index first_row, size;
  std::vector<Entries> tracked;
  MeanBest mean_best;
};

/// Grows by a quarter, as there are too many short vectors to let them double.
template <class T>
T& append(std::vector<T>& values, const T& value) {
  if (values.size() == values.capacity()) values.reserve(values.size() + 2 + values.size() / 4);
  return values.emplace_back(value);
}

template <class Entries>
void rescale(std::vector<Entries>& entries, double factor) {
  for (Entries& each : entries) {
    for (double& value : each.shortfall.lane) value = value == -kInfinity ? value : value * factor;
  }
}

/// Derives the columns' terms, and takes blocks of rows through an engine.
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

  /// `bytes_per_row` is what the engine takes at the start.
  PrunedRows(const Problem& problem, Blocks blocks, double bytes_per_row, bool keeps_past);

  /// Comes before an iteration's blocks.
  virtual void advance(const RowInput& input) = 0;
  /// Returns the bytes that the block has come to hold.
  virtual std::size_t iterate(const Task& task) = 0;

  Problem problem_;
  ColumnTerms terms_ = {};
  ColumnHistory history_;

 private:
  void advance_terms(const RowInput& input);

  Index first_block_;
  Reservation memory_;
  std::vector<double> availability_, surplus_;
  /// The most that each block has held.
  std::vector<std::size_t> block_bytes_;
};

/// Starts a group's top two from the offers that come from no other point.
template <class Entries>
void open_offers(Group<Entries>& group, const Problem& problem, const RowInput& input,
                 const Epoch& epoch, GroupOffers& offers) {
  const std::vector<double>& outside = problem.outside_offers();
  group_kernels().open(input.own_offer + group.first_row,
                       outside.empty() ? nullptr : &outside[group.first_row], group.size,
                       epoch.steps, group.mean_best, offers);
}

/// Updates M from the top two, and reports them. `point_of` takes a column as the engine numbers
/// it.
template <class Entries, class PointOf>
void close_offers(Group<Entries>& group, GroupOffers& offers, const RowInput& input,
                  RowOutput& output, PointOf&& point_of) {
  static_assert(kOutside == RowOutput::kOutside);
  group_kernels().choose(offers, group.size, input.damping, input.sole_option_lead,
                         group.mean_best.now, &output.rival[group.first_row]);
  for (Index lane = 0, i = group.first_row; lane < group.size; ++lane, ++i) {
    const auto column = static_cast<Index>(offers.column.lane[lane]);
    output.choice[i] = column >= 0 ? point_of(column) : column == kSelf ? i : kOutside;
  }
}

/// Asks for what every iteration touches of a group: all but its past, and one step of that.
template <class Derived>
AFFINITYPROP_INLINE void prefetch_group(const Derived& group, const Epoch& epoch) {
  const char* const first = reinterpret_cast<const char*>(&group);
  const char* const rest = reinterpret_cast<const char*>(&group.mean_best + 1);
  prefetch(first, 2 * sizeof(Lanes));
  prefetch(&group.mean_best.past[std::max(epoch.steps - 1, 0)], 1);
  prefetch(rest, first + sizeof group - rest);
}

}  // namespace affinityprop
