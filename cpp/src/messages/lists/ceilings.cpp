#include "messages/lists/ceilings.hpp"

#include <utility>

#include "base/common.hpp"
#include "messages/equations.hpp"
#include "messages/kernels.hpp"

namespace affinityprop {
namespace {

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
  const Index n = problem_.size();
  std::vector<Changes> parts((n - 1) / kColumnsPerTask + 1);
  problem_.runtime().parallel_ranges(n, kColumnsPerTask, [&](Index first, Index last) {
    Index found[kColumnsPerTask + kFoundPadding];
    const AdvancedColumns advanced = column_kernels().advance_ceilings(
        column_total, terms.availability, first, last, levels.data(), found);
    parts[first / kColumnsPerTask] = {{found, found + advanced.found}, advanced.highest};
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
