#include "messages/lists/ceilings.hpp"

#include "base/common.hpp"
#include "messages/equations.hpp"
#include "messages/kernels.hpp"

namespace affinityprop {
namespace {

/// A ceiling stands at this share of where its availability is, or is heading.
constexpr double kHeadroom = 0.9;
/// A shortlist costs about two looks, so ceilings go out of use once this share of the rows needs
/// one.
constexpr double kMostUnsure = 0.5;
/// The opening transient lasts until g has come about this far.
constexpr double kGainAfterTransient = 0.97;

struct Changes {
  std::vector<Index> raised;
  double highest = -kInfinity;
};

}  // namespace

void Ceilings::advance(const double* column_total, const ColumnTerms& terms, double unsure) {
  const std::vector<Index>& candidates = problem_.candidates();
  Runtime& runtime = problem_.runtime();
  std::vector<Changes> parts((candidates.size() - 1) / kColumnsPerTask + 1);
  runtime.parallel_ranges(
      candidates.size(), kColumnsPerTask, [&](std::size_t first, std::size_t last) {
        Changes changes;
        for (Index k : Indices(candidates).slice(first, last - first)) {
          const double availability = terms.availability[k];
          const double wanted =
              kHeadroom * larger(availability, affinityprop::availability(column_total[k], 0.0));
          const bool breached = availability > levels[k];
          if (breached) changes.raised.push_back(k);
          levels[k] = breached ? wanted : smaller(levels[k], wanted);
          changes.highest = larger(changes.highest, levels[k]);
        }
        parts[first / kColumnsPerTask] = std::move(changes);
      });
  Changes all;
  for (const Changes& part : parts) {
    all.raised.insert(all.raised.end(), part.raised.begin(), part.raised.end());
    all.highest = larger(all.highest, part.highest);
  }
  highest = all.highest;

  if (hold && unsure > kMostUnsure) wait_ = last_wait_ = std::min(last_wait_ + 6, 60);
  // To tell a sparse row is to look through it, so such rows use ceilings only while none rises.
  if (problem_.similarity().traits().sparse && !all.raised.empty()) wait_ = std::max(wait_, 4);
  const bool were_in_use =
      std::exchange(in_use, terms.last_gain > kGainAfterTransient && wait_ == 0);
  wait_ = std::max(wait_ - 1, 0);
  hold = in_use && were_in_use;
  raised.reset();
  if (hold && !all.raised.empty()) {
    highest_raised = -kInfinity;
    for (Index k : all.raised) highest_raised = larger(highest_raised, levels[k]);
    raised = make_search(problem_.similarity(), all.raised, runtime);
    raised->set_offsets(levels.data());
  }
}

}  // namespace affinityprop
