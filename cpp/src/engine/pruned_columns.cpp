#include "engine/pruned_columns.hpp"

#include "common.hpp"
#include "kernels/rules.hpp"

namespace affinityprop {
namespace {

/// A ceiling stands at this share of where its availability is, or is heading.
constexpr double kHeadroom = 0.8;

/// Memories are stored divided by the decay, which restarts before they could overflow.
constexpr double kSmallestDecay = 1e-30;

struct Changes {
  std::vector<Index> raised;
  std::size_t sinking = 0;
  double largest_availability = -kInfinity, largest_ceiling = -kInfinity;
};

}  // namespace

PrunedColumns::PrunedColumns(const Problem& problem)
    : outside(problem.similarity().search(problem.candidates(), problem.runtime())),
      availability(problem.size()),
      surplus(problem.size()),
      ceiling(problem.size()),
      problem_(problem) {
  prefix = {availability.data(), surplus.data(), 0, 0, 1, 0};
}

void PrunedColumns::advance(const RowInput& input, double mean_length) {
  const double damping = input.last_damping;
  prefix.gain = gain;
  prefix.mean_gain = damp(prefix.mean_gain, gain, damping);
  prefix.decay *= damping;
  rescale = prefix.decay < kSmallestDecay ? std::exchange(prefix.decay, 1) : 1;
  prefix.refund_rate = (1 - damping) / prefix.decay;
  gain = damp(gain, 1.0, input.damping);

  constexpr std::size_t kGrain = 2048;
  const std::vector<Index>& candidates = problem_.candidates();
  Runtime& runtime = problem_.runtime();
  std::vector<Changes> parts((candidates.size() - 1) / kGrain + 1);
  runtime.parallel_ranges(candidates.size(), kGrain, [&](std::size_t first, std::size_t last) {
    Changes changes;
    for (Index k : Indices(candidates).slice(first, last - first)) {
      const double total = input.column_total[k], heading = availability_target(total, 0.0);
      const double level = availability[k] = damp(availability[k], heading, damping);
      const double wanted = kHeadroom * larger(level, heading);
      surplus[k] = positive_part(total);
      const bool breached = (total > 0 ? 0 : level) > ceiling[k];
      if (breached) changes.raised.push_back(k);
      changes.sinking += wanted < 1.03 * ceiling[k];
      ceiling[k] = breached ? wanted : smaller(ceiling[k], wanted);
      changes.largest_availability = larger(changes.largest_availability, level);
      changes.largest_ceiling = larger(changes.largest_ceiling, ceiling[k]);
    }
    parts[first / kGrain] = std::move(changes);
  });
  Changes all;
  for (const Changes& part : parts) {
    all.raised.insert(all.raised.end(), part.raised.begin(), part.raised.end());
    all.sinking += part.sinking;
    all.largest_availability = larger(all.largest_availability, part.largest_availability);
    all.largest_ceiling = larger(all.largest_ceiling, part.largest_ceiling);
  }
  largest_availability = all.largest_availability;
  largest_ceiling = all.largest_ceiling;

  const Similarity::Traits traits = problem_.similarity().traits();
  const auto count = static_cast<double>(all.raised.size());
  const double cost_of_telling = traits.sparse    ? count * kInfinity
                                 : traits.indexed ? 0
                                                  : count * (traits.stored ? 4 : traits.pair_cost);
  const bool was_calm = calm;
  calm = prefix.gain > 0 && 2 * all.sinking < candidates.size() &&
         (count == 0 || (count * mean_length < 0.5 * static_cast<double>(candidates.size()) &&
                         cost_of_telling < 20 + mean_length));
  watches_hold = calm && was_calm;
  raised.reset();
  if (watches_hold && count > 0) {
    raised = problem_.similarity().search(all.raised, runtime);
    raised->set_offsets(ceiling.data());
  }
  outside->set_offsets(calm ? ceiling.data() : availability.data());
}

}  // namespace affinityprop
