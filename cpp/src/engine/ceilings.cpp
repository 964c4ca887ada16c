#include "engine/ceilings.hpp"

#include "common.hpp"
#include "kernels/rules.hpp"

namespace affinityprop {
namespace {

/// A ceiling stands at this share of where its availability is, or is heading.
constexpr double kHeadroom = 0.8;

struct Changes {
  std::vector<Index> raised;
  std::size_t sinking = 0;
  double highest = -kInfinity;
};

}  // namespace

void Ceilings::advance(const double* column_total, const ColumnTerms& terms) {
  constexpr std::size_t kGrain = 2048;
  const std::vector<Index>& candidates = problem_.candidates();
  Runtime& runtime = problem_.runtime();
  std::vector<Changes> parts((candidates.size() - 1) / kGrain + 1);
  runtime.parallel_ranges(candidates.size(), kGrain, [&](std::size_t first, std::size_t last) {
    Changes changes;
    for (Index k : Indices(candidates).slice(first, last - first)) {
      const double availability = terms.availability[k];
      const double wanted =
          kHeadroom * larger(availability, availability_target(column_total[k], 0.0));
      const bool breached = availability > levels[k];
      if (breached) changes.raised.push_back(k);
      changes.sinking += wanted < 1.03 * levels[k];
      levels[k] = breached ? wanted : smaller(levels[k], wanted);
      changes.highest = larger(changes.highest, levels[k]);
    }
    parts[first / kGrain] = std::move(changes);
  });
  Changes all;
  for (const Changes& part : parts) {
    all.raised.insert(all.raised.end(), part.raised.begin(), part.raised.end());
    all.sinking += part.sinking;
    all.highest = larger(all.highest, part.highest);
  }
  highest = all.highest;

  const Similarity::Traits traits = problem_.similarity().traits();
  const auto count = static_cast<double>(all.raised.size());
  // In nanoseconds a row.
  const double cost_of_telling =
      traits.indexed ? 30 : count * (traits.stored ? 4 : traits.pair_cost);
  const bool was_calm = std::exchange(
      calm, !traits.sparse && terms.last_gain > 0.5 && 8 * all.sinking < candidates.size() &&
                64 * all.raised.size() < candidates.size() && cost_of_telling < 150);
  hold = calm && was_calm;
  raised.reset();
  if (hold && count > 0) {
    raised = problem_.similarity().search(all.raised, runtime);
    raised->set_offsets(levels.data());
  }
}

}  // namespace affinityprop
