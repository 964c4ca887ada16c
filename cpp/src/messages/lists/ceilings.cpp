#include "messages/lists/ceilings.hpp"

#include <utility>

#include "base/common.hpp"
#include "messages/equations.hpp"
#include "messages/kernels.hpp"

namespace affinityprop {
namespace {

/// A ceiling stands at this share of where its availability is, or is heading.
constexpr double kHeadroom = 0.9;
/// A shortlist costs about two looks, so ceilings go out of use once this share of the rows needs
/// one.
constexpr double kMostLooks = 0.5;
/// The opening transient lasts until g has come about this far.
constexpr double kGainAfterTransient = 0.97;

struct Changes {
  std::vector<Index> raised;
  double highest = -kInfinity;
};

}  // namespace

void Ceilings::advance(const double* column_total, const ColumnTerms& terms) {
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
  raised.clear();
  highest = highest_raised = -kInfinity;
  for (const Changes& part : parts) {
    raised.insert(raised.end(), part.raised.begin(), part.raised.end());
    highest = larger(highest, part.highest);
  }
  for (Index k : raised) highest_raised = larger(highest_raised, levels[k]);
  are_usable = terms.last_gain > kGainAfterTransient;
}

std::unique_ptr<Search> Ceilings::search_raised() const {
  if (raised.empty()) return nullptr;
  std::unique_ptr<Search> search = make_search(problem_.similarity(), raised, problem_.runtime());
  search->set_offsets(levels.data());
  return search;
}

void CeilingUse::advance(bool are_usable, std::size_t rows) {
  if (std::exchange(looks, 0) > kMostLooks * rows && still) {
    wait = last_wait = std::min(last_wait + 6, 60);
  }
  const bool before = std::exchange(now, are_usable && wait == 0);
  still = now && before;
  wait = std::max(wait - 1, 0);
}

}  // namespace affinityprop
