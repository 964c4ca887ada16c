#include "messages/pruned/pruned_rows.hpp"

#include "messages/equations.hpp"
#include "messages/kernels.hpp"

namespace affinityprop {
namespace {

/// Shortfalls are stored divided by the decay, which restarts before they could overflow.
constexpr double kSmallestDecay = 1e-30;

/// A pass over less is over before its vectors could move between cores.
constexpr double kBytesWorthThreads = 5e5;

}  // namespace

PrunedRows::PrunedRows(const Problem& problem, Blocks blocks, double bytes_per_row, bool keeps_past)
    : problem_(problem),
      history_(problem, keeps_past),
      first_block_(blocks.first),
      memory_(problem.runtime(), "its messages", kListAdvice),
      availability_(problem.size()),
      surplus_(problem.size()),
      block_bytes_(blocks.last - blocks.first) {
  const double n = problem.size();
  // Beside the rows there are some three dozen vectors over all points.
  memory_.add(bytes_per_row * rows_per_block(problem.size()) * block_bytes_.size() +
              n * (280 + 8 * kEpoch + 16 * problem.runtime().threads()));
  terms_.availability = availability_.data();
  terms_.surplus = surplus_.data();
  terms_.decay = 1;
}

void PrunedRows::run(const RowInput& input, RowOutput& output) {
  advance_terms(input);
  advance(input);
  const Index size = rows_per_block(problem_.size());
  const auto pass = [&](std::size_t b, int thread) {
    const Index block = first_block_ + static_cast<Index>(b), first = block * size;
    const Index last = first + std::min(size, problem_.size() - first);
    BlockSupport& support = output.support[block];
    std::size_t bytes = iterate({input, output, b, first, last, support, thread});
    bytes += support.values.capacity() * sizeof(double);
    if (bytes <= block_bytes_[b]) return;
    memory_.add(static_cast<double>(bytes - std::exchange(block_bytes_[b], bytes)));
  };
  if (terms_.last_gain == 0 ||
      std::accumulate(block_bytes_.begin(), block_bytes_.end(), 0.0) > kBytesWorthThreads) {
    return problem_.runtime().parallel_for(block_bytes_.size(), pass);
  }
  for (std::size_t b = 0; b < block_bytes_.size(); ++b) pass(b, 0);
}

void PrunedRows::advance_terms(const RowInput& input) {
  const double damping = input.last_damping;
  terms_.damping = input.damping;
  terms_.last_gain = std::exchange(terms_.gain, damp(terms_.gain, 1.0, input.damping));
  terms_.decay *= damping;
  terms_.rescale = terms_.decay < kSmallestDecay ? std::exchange(terms_.decay, 1) : 1;
  terms_.sinking_rate = (1 - damping) / terms_.decay;
  history_.advance(terms_, damping);

  const Index n = problem_.size();
  std::vector<double> largest((n - 1) / kColumnsPerTask + 1);
  problem_.runtime().parallel_ranges(n, kColumnsPerTask, [&](Index first, Index last) {
    Index with_surplus[kColumnsPerTask + kFoundPadding];
    const auto [highest, found] = column_kernels().advance_columns(
        {input.column_total, availability_.data(), surplus_.data()}, first, last, damping,
        with_surplus);
    history_.record(first, last, Indices(with_surplus, found), input.column_total);
    largest[first / kColumnsPerTask] = highest;
  });
  terms_.largest_availability = *std::max_element(largest.begin(), largest.end());
}

}  // namespace affinityprop
