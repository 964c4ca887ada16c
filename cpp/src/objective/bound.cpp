// How long to work on the certificate, and in how much memory.

#include "affinityprop/bound.hpp"

#include <optional>

#include "objective/relaxation.hpp"
#include "objective/sampling.hpp"

namespace affinityprop {
namespace {

constexpr int kStepsPerRound = 20;
/// A small problem gets more rounds, for as long as they visit no more than `kCheapEntries`.
constexpr double kUsualRounds = 12, kMostRounds = 100, kCheapEntries = 1e7;
/// The search ends once this many rounds together have closed less than this share of the gap.
constexpr std::size_t kStallRounds = 4;
constexpr double kStallShare = 0.01;
/// Where rounds are not cheap, it also ends once one gains this little of the net similarity.
constexpr double kSmallGain = 3e-4;

/// Large clusters start with so many listed candidates each, and gain so many after each scan.
constexpr std::size_t kFirstListed = 32, kNewlyListed = 12;
constexpr int kMostScans = 6;

/// `bounds` has the best bound at the start and after each round. Early rounds may not improve it.
bool deserves_another_round(const std::vector<double>& bounds, double net, double cheap_rounds) {
  const std::size_t next = bounds.size();
  const auto gain_of_last = [&](std::size_t rounds) {
    return bounds.rbegin()[rounds] - bounds.back();
  };
  const double gap = bounds.back() - net, small = kSmallGain * std::abs(net);
  if (next > std::clamp(cheap_rounds, kUsualRounds, kMostRounds)) return false;
  if (gap <= 1e-9 * std::abs(net)) return false;
  if (next > 2 * kStallRounds && gain_of_last(kStallRounds) < kStallShare * gap) return false;
  if (next == 1 || next <= cheap_rounds) return true;
  const bool is_slowing = next > kStallRounds && gain_of_last(1) > 0 && gain_of_last(1) < small;
  return !is_slowing && gap >= 4 * small;
}

double descend(Relaxation& relaxation, double net) {
  std::vector<double> bounds = {relaxation.bound()};
  const double cheap_rounds = kCheapEntries / kStepsPerRound / relaxation.entries();
  while (deserves_another_round(bounds, net, cheap_rounds)) {
    relaxation.rebalance();
    for (int step = 0; step < kStepsPerRound; ++step) relaxation.step();
    bounds.push_back(std::min(bounds.back(), relaxation.bound()));
  }
  return bounds.back();
}

/// Keeps memory linear: the steps see a few candidates, and a scan of all gives the true bound, and
/// the candidates that are missed most.
Relaxed relax_by_scans(const Problem& whole, const Assignment& start, bool same_count) {
  const auto count = static_cast<std::size_t>(effective_count(start.labels) + 1);
  const double net = start.net_similarity;
  std::vector<double> odds(whole.size(), 1), preferences(whole.size(), -kInfinity);
  for (Index k : start.exemplars) preferences[k] = whole.preferences()[k];
  std::optional<Relaxation> relaxation;
  double bound = kInfinity;
  for (int scan = 0; scan < kMostScans; ++scan) {
    for (Index k : draw(whole, whole.candidates(), odds,
                        (scan ? kNewlyListed : kFirstListed) * count, scan)) {
      preferences[k] = whole.preferences()[k];
    }
    const Problem listed = whole.with_preferences(preferences);
    Neighbors lists(listed, kNewlyListed);
    scan ? relaxation->resume(listed, lists)
         : static_cast<void>(relaxation.emplace(listed, lists, start, same_count));
    const double among_listed = descend(*relaxation, net);
    bound = std::min(bound, relaxation->bound_of(whole, odds));
    if (bound - among_listed < std::max(0.25 * (bound - net), kSmallGain * std::abs(net))) break;
    const double most = *std::max_element(odds.begin(), odds.end());
    for (Index k : whole.candidates()) {
      const double share = odds[k] > 0 && preferences[k] == -kInfinity ? odds[k] / most : 0;
      odds[k] = share * share * share;
    }
  }
  return {std::max(bound, net), relaxation->openings()};
}

}  // namespace

Relaxed relax(const Problem& problem, std::vector<Index> exemplars, bool same_count,
              std::shared_ptr<Neighbors> neighbors) {
  neighbors = lists_for(problem, std::move(neighbors));
  const std::size_t count = exemplars.size();
  const Assignment start = assign(problem, std::move(exemplars));
  require(!same_count || start.exemplars.size() == count,
          "exemplars must be distinct and reach every point");
  if (has_long_lists(problem, effective_count(start.labels)))
    return relax_by_scans(problem, start, same_count);
  Relaxation relaxation(problem, *neighbors, start, same_count);
  return {std::max(descend(relaxation, start.net_similarity), start.net_similarity),
          relaxation.openings()};
}

}  // namespace affinityprop
