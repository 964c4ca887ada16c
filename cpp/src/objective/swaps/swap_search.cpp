#include "objective/swaps/swap_search.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

/// A gain below this share of the sums that made it may be rounding.
constexpr double kRounding = 2e-5;
/// Single precision is good for sums of so many rows.
constexpr std::size_t kRowsPerSum = 4096;
/// A load stays in the cache through its passes.
constexpr std::size_t kLoadBytes = 8'000'000;
constexpr int kMostPasses = 8;

}  // namespace

SwapSearch::SwapSearch(const Costs& costs)
    : costs_(costs),
      memory_(costs.problem.runtime(), "its search for swaps", "Raise max_memory.") {}

SwapSearch::Swap SwapSearch::best_swap(const Voters& voters, const BatchCosts* batch, Trial* trials,
                                       std::size_t count, Indices homes) const {
  const std::size_t labels = voters.exemplars().size();
  const Span<Payment> payments = voters.payments();
  // The last holds the savings, and the one before it the losses that no drop can cause.
  std::vector<BatchCosts> part(labels + 2), sums(labels + 2);
  for (std::size_t first = 0; first < payments.size(); first += kRowsPerSum) {
    const Span<Payment> rows = payments.slice(first, kRowsPerSum);
    std::vector<BatchCosts>& target = first ? part : sums;
    swap_kernels().sum_swaps(batch + first, rows.data(), static_cast<Index>(rows.size()),
                             target.back(), target.data());
    for (std::size_t j = 0; first && j < sums.size(); ++j) {
      for (int lane = 0; lane < kBatch; ++lane)
        sums[j].lane[lane] += std::exchange(part[j].lane[lane], 0.0f);
    }
  }
  // Openings are taken relative to one of them, as a large common one would drown the sums.
  const double base = costs_.opening(voters.exemplars()[0]);
  BatchCosts least;
  BatchWords cheapest = {};
  std::fill_n(least.lane, kBatch, std::numeric_limits<float>::infinity());
  for (std::size_t label = 0; label < labels; ++label) {
    const auto refund = static_cast<float>(costs_.opening(voters.exemplars()[label]) - base);
    for (int lane = 0; lane < kBatch; ++lane) {
      const float loss = sums[label].lane[lane] -= refund;
      cheapest.lane[lane] =
          loss < least.lane[lane] ? static_cast<Index>(label) : cheapest.lane[lane];
      least.lane[lane] = std::min(loss, least.lane[lane]);
    }
  }
  Swap best = {0, -1, -1};
  for (int lane = 0; lane < static_cast<int>(count); ++lane) {
    Trial& trial = trials[lane];
    if (voters.label_of(trial.candidate) >= 0) {
      trial.best_gain = trial.own_gain = 0;
      trial.add_gain = -kInfinity;
      continue;
    }
    const double opening = costs_.opening(trial.candidate), saving = sums.back().lane[lane];
    trial.add_gain = saving - opening;
    const double gain = trial.best_gain = saving - (opening - base) - least.lane[lane];
    const std::size_t home = homes[trial.candidate];
    trial.own_gain = home < labels ? saving - (opening - base) - sums[home].lane[lane] : gain;
    const double size = saving + std::abs(opening - base) + std::abs(least.lane[lane]);
    if (gain > std::max(best.gain, kRounding * size)) best = {gain, cheapest.lane[lane], lane};
  }
  return best;
}

std::vector<Trial> SwapSearch::run(Voters& voters, Indices candidates, Indices homes) {
  const std::size_t n = voters.rows().size();
  const std::size_t batches =
      std::min(std::max<std::size_t>(kLoadBytes / (n * sizeof(BatchCosts)), 2),
               candidates.size() / kBatch + 1);
  if (batches * n > capacity_) {
    load_.reset();
    memory_.add(1.0 * sizeof(BatchCosts) * (batches * n - capacity_));
    load_.reset(new BatchCosts[capacity_ = batches * n]);
  }
  std::vector<Trial> trials;
  for (Index k : candidates) trials.push_back({k, 0, 0, 0});
  std::vector<Swap> swaps(batches);
  for (std::size_t first = 0; first < trials.size(); first += batches * kBatch) {
    const Indices load = candidates.slice(first, batches * kBatch);
    voters.fill(load, load_.get());
    const auto best_of = [&](std::size_t b) {
      return best_swap(voters, &load_[b * n], &trials[first + b * kBatch],
                       load.slice(b * kBatch, kBatch).size(), homes);
    };
    for (int pass = 0; pass < kMostPasses; ++pass) {
      std::vector<Index> order = index_range(0, (load.size() - 1) / kBatch + 1);
      costs_.problem.runtime().parallel_for(order.size(),
                                            [&](std::size_t b, int) { swaps[b] = best_of(b); });
      std::stable_sort(order.begin(), order.end(),
                       [&](Index a, Index b) { return swaps[a].gain > swaps[b].gain; });
      if (swaps[order[0]].label < 0) break;
      for (Index b : order) {
        if (swaps[b].label < 0) break;
        costs_.problem.runtime().checkpoint();
        // The bound keeps costs that round differently each time from leading in a circle.
        int turns = 0;
        for (Swap swap = b == order[0] ? swaps[b] : best_of(b); swap.label >= 0 && turns++ < kBatch;
             swap = best_of(b)) {
          voters.swap(swap.label, load[b * kBatch + swap.lane], &load_[b * n], swap.lane);
        }
      }
    }
  }
  return trials;
}

}  // namespace affinityprop
