// A *change* drops an exemplar that only the base has, or adds one that only the other has. A drop
// and an add that concern the same rows cost less together than apart, by their *bond*. Changes are
// joined into regions by falling bond, and each region knows its best subsets.

#include "objective/swaps/crossover.hpp"

#include <array>
#include <map>

#include "base/common.hpp"

namespace affinityprop {
namespace {

/// A part of a trade may alter the count by this much.
constexpr int kImbalance = 2;

struct Trade {
  double cost = kInfinity;
  std::vector<Index> changes;
};

struct Region {
  /// Makes all of its changes a trade to choose from.
  void offer_whole() {
    if (std::abs(added) <= kImbalance && whole.cost < best[added + kImbalance].cost)
      best[added + kImbalance] = whole;
  }

  void absorb(const Region& other, double bond) {
    decltype(best) joint;
    for (int own = 0; own < Index(best.size()); ++own) {
      for (int theirs = 0; theirs < Index(best.size()); ++theirs) {
        const std::size_t sum = own + theirs - kImbalance;
        if (sum < joint.size() && best[own].cost + other.best[theirs].cost < joint[sum].cost)
          joint[sum] = both(best[own], other.best[theirs], 0);
      }
    }
    best = std::move(joint);
    whole = both(whole, other.whole, bond);
    added += other.added;
    offer_whole();
  }

  static Trade both(Trade one, const Trade& other, double bond) {
    one.cost += other.cost - bond;
    one.changes.insert(one.changes.end(), other.changes.begin(), other.changes.end());
    return one;
  }

  Trade whole = {0, {}};
  int added = 0;
  /// By the number of exemplars that it adds, from -kImbalance on.
  std::array<Trade, 2 * kImbalance + 1> best;
};

}  // namespace

std::vector<Index> cross(const Costs& costs, const Voters& base, const Voters& other) {
  // Drops are numbered by their labels, and adds follow.
  const auto count = static_cast<Index>(base.exemplars().size());
  std::vector<Region> regions(2 * count);
  for (Index label = 0; label < count; ++label) {
    const Index dropped = base.exemplars()[label], added = other.exemplars()[label];
    if (other.label_of(dropped) < 0) regions[label] = {{-costs.opening(dropped), {label}}, -1, {}};
    if (base.label_of(added) < 0)
      regions[count + label] = {{costs.opening(added), {count + label}}, 1, {}};
  }
  std::map<std::pair<Index, Index>, double> bonds;
  for (std::size_t j = 0; j < base.rows().size(); ++j) {
    const Payment &now = base.payments()[j], &then = other.payments()[j];
    const bool drops = now.label < count && regions[now.label].added,
               adds = then.label < count && regions[count + then.label].added;
    const double kept = std::min(now.first, then.first);
    if (drops) regions[now.label].whole.cost += double{now.weight} * (now.second - now.first);
    if (adds) regions[count + then.label].whole.cost += now.weight * (kept - now.first);
    if (drops && adds && then.first < now.second) {
      bonds[{now.label, count + then.label}] +=
          now.weight * (double{now.second} - std::max(now.first, then.first));
    }
  }
  for (Region& region : regions) {
    region.best[kImbalance].cost = 0;
    region.offer_whole();
  }

  std::vector<std::pair<std::pair<Index, Index>, double>> ranked(bonds.begin(), bonds.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<Index> home = index_range(0, regions.size());
  for (const auto& [ends, unused] : ranked) {
    const Index one = home[ends.first], two = home[ends.second];
    if (one == two) continue;
    double bond = 0;
    for (const auto& [others, strength] : ranked) {
      if (std::minmax(home[others.first], home[others.second]) == std::minmax(one, two))
        bond += strength;
    }
    regions[one].absorb(regions[two], bond);
    for (Index change : regions[two].whole.changes) home[change] = one;
  }
  Region all;
  all.best[kImbalance].cost = 0;
  for (Index change = 0; change < 2 * count; ++change) {
    if (home[change] == change) all.absorb(regions[change], 0);
  }

  std::vector<Index> exemplars = base.exemplars();
  std::vector<Index>& changes = all.best[kImbalance].changes;
  std::sort(changes.begin(), changes.end());
  for (std::size_t j = 0, half = changes.size() / 2; j < half; ++j)
    exemplars[changes[j]] = other.exemplars()[changes[half + j] - count];
  return exemplars;
}

}  // namespace affinityprop
