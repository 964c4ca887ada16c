#include "messages/pruned.hpp"

#include "messages/equations.hpp"

namespace affinityprop {
namespace {

/// Shortfalls are stored divided by the decay, which restarts before they could overflow.
constexpr double kSmallestDecay = 1e-30;

/// A pass over less is over before its vectors could move between cores.
constexpr double kBytesWorthThreads = 5e5;

constexpr double kNoSurplus[kWindow] = {};

}  // namespace

PrunedRows::PrunedRows(const Problem& problem, Index first_block, Index last_block,
                       double bytes_per_row)
    : problem_(problem),
      first_block_(first_block),
      memory_(problem.runtime(), "its messages", kListAdvice),
      availability_(problem.size()),
      surplus_(problem.size()),
      past_surplus_(problem.size(), kNoSurplus) {
  const std::int64_t size = rows_per_block(problem.size()), n = problem.size();
  require(0 <= first_block && first_block < last_block && (last_block - 1) * size < n,
          "the range of blocks is empty or out of range");
  // Beside the rows there are some three dozen vectors over all points.
  memory_.add((last_block - first_block) * size * bytes_per_row +
              n * (280.0 + 8 * kWindow + 16 * problem.runtime().threads()));
  block_bytes_.resize(last_block - first_block);
  terms_.availability = availability_.data();
  terms_.surplus = surplus_.data();
  terms_.decay = 1;
  surplus_store_.reset(new double[n * kWindow]);
  window_.surplus = past_surplus_.data();
  window_.no_surplus = kNoSurplus;
}

void PrunedRows::run(const RowInput& input, RowOutput& output) {
  advance_terms(input);
  advance(input);
  const Index size = rows_per_block(problem_.size());
  const auto pass = [&](std::size_t b, int thread) {
    const Index block = first_block_ + static_cast<Index>(b), first = block * size;
    const Index last = first + std::min(size, problem_.size() - first);
    iterate({input, output, b, first, last, output.support[block], thread});
  };
  const std::size_t blocks = block_bytes_.size();
  if (terms_.last_gain == 0 ||
      std::accumulate(block_bytes_.begin(), block_bytes_.end(), 0.0) > kBytesWorthThreads) {
    return problem_.runtime().parallel_for(blocks, pass);
  }
  problem_.runtime().checkpoint();
  for (std::size_t b = 0; b < blocks; ++b) pass(b, 0);
}

void PrunedRows::advance_terms(const RowInput& input) {
  const double damping = input.last_damping;
  terms_.damping = input.damping;
  terms_.last_gain = std::exchange(terms_.gain, damp(terms_.gain, 1.0, input.damping));
  terms_.decay *= damping;
  rescale_ = terms_.decay < kSmallestDecay ? std::exchange(terms_.decay, 1) : 1;
  terms_.sinking_rate = (1 - damping) / terms_.decay;

  // Before the first iteration there is no column pass to put on record.
  const int step = window_.steps % kWindow;
  if (terms_.last_gain > 0) window_.steps = step + 1;
  for (double& rate : window_.sinking_rate) rate *= rescale_;
  window_.gain[step] = terms_.last_gain;
  window_.fade[step] = step ? window_.fade[step - 1] * damping : 1;
  window_.sinking_rate[step] = terms_.sinking_rate;

  constexpr std::size_t kGrain = 2048;
  const Indices candidates = problem_.candidates();
  std::vector<double> largest((candidates.size() - 1) / kGrain + 1);
  problem_.runtime().parallel_ranges(
      candidates.size(), kGrain, [&, damping, step](std::size_t first, std::size_t last) {
        double highest = -kInfinity;
        for (Index k : candidates.slice(first, last - first)) {
          const double total = input.column_total[k];
          availability_[k] = damp(availability_[k], availability_target(total, 0.0), damping);
          surplus_[k] = positive_part(total);
          highest = larger(highest, availability_[k]);
          if (step == 0) past_surplus_[k] = kNoSurplus;
          if (total <= 0) continue;
          double* const past = &surplus_store_[std::size_t(k) * kWindow];
          if (std::exchange(past_surplus_[k], past) != past) std::fill_n(past, kWindow, 0.0);
          past[step] = total;
        }
        largest[first / kGrain] = highest;
      });
  terms_.largest_availability = *std::max_element(largest.begin(), largest.end());
}

std::unique_ptr<RowPass> pruned_rows(const Problem& problem, std::shared_ptr<Neighbors> neighbors,
                                     Index first_block, Index last_block) {
  require(!neighbors || neighbors->serves(problem), "neighbors were made for another problem");
  if (suits_tiles(problem)) return tile_rows(problem, first_block, last_block);
  if (!neighbors) neighbors = std::make_shared<Neighbors>(problem);
  return list_rows(problem, std::move(neighbors), first_block, last_block);
}

}  // namespace affinityprop
