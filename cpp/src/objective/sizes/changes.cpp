#include "objective/sizes/changes.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

/// How many members of each cluster are tried as a further exemplar.
constexpr int kTries = 3;

Changes best_first(Changes changes) {
  std::stable_sort(changes.begin(), changes.end(),
                   [](Change a, Change b) { return a.gain > b.gain; });
  return changes;
}

/// The first ones, as far as they gain more than `bar` and `is_too_many(their number)` is false.
template <class Limit>
Changes leading(Changes changes, std::size_t most, double bar, Limit&& is_too_many) {
  std::size_t count = 0;
  while (count < std::min(most, changes.size()) && changes[count].gain > bar &&
         !is_too_many(count + 1))
    ++count;
  changes.resize(count);
  return changes;
}

/// While some changes mend breaches, no others are made.
double bar_for(const Changes& ranked, double otherwise) {
  return !ranked.empty() && ranked[0].gain == kInfinity ? kLargestMagnitude : otherwise;
}

}  // namespace

Proposer::Proposer(const Problem& problem, const Sizes& sizes, SizedSearch search)
    : problem_(problem), sizes_(sizes), search_(search), homes_(index_range(0, problem.size())) {
  std::vector<Index> barred;
  for (Index i = 0; i < problem.size(); ++i) {
    if (sizes.is_site[i]) continue;
    members_.push_back(i);
    must_join_ += problem.outside_offer(i) == -kInfinity;
    if (problem.preferences()[i] == -kInfinity) barred.push_back(i);
  }
  const std::vector<Index>& candidates = problem.candidates();
  const Nearest best = nearest(problem.similarity(), barred, candidates, 1, problem.runtime());
  for (std::size_t j = 0; j < barred.size(); ++j)
    homes_[barred[j]] = candidates[std::max(best.positions[j], 0)];
}

std::size_t Proposer::draw(std::size_t bound) {
  return scramble(scramble(search_.seed) + ++draws_) % bound;
}

std::vector<std::vector<Index>> Proposer::clusters(Indices labels, std::size_t count) const {
  std::vector<std::vector<Index>> groups(count + 1);
  for (Index i : members_) groups[labels[i] < 0 ? count : labels[i]].push_back(i);
  return groups;
}

std::vector<Index> Proposer::resized(const Assignment& unsized) {
  const auto groups = clusters(unsized.labels, unsized.exemplars.size());
  std::vector<Index> order = index_range(0, unsized.exemplars.size()), chosen;
  const auto claim = [&](Index c) {
    return std::pair(sizes_.is_fixed[unsized.exemplars[c]], groups[c].size());
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return claim(a) > claim(b); });
  std::vector<bool> is_chosen(problem_.size());
  const auto choose = [&](Index k) {
    if (is_chosen[k] || is_too_many(chosen.size() + 1)) return;
    is_chosen[k] = true;
    chosen.push_back(k);
  };
  for (Index c : order) choose(unsized.exemplars[c]);
  for (Index c : order) {
    const std::size_t size = groups[c].size(), parts = (size + sizes_.most - 1) / sizes_.most;
    // Points are numbered for locality, so these lie far apart.
    for (std::size_t j = 1; j < parts; ++j) choose(homes_[groups[c][j * size / parts]]);
  }
  for (std::size_t j = 0; j < 4 * members_.size() && is_too_few(chosen.size()); ++j)
    choose(homes_[draw_from(members_)]);
  for (Index k : problem_.candidates()) {
    if (is_too_few(chosen.size())) choose(k);
  }
  return chosen;
}

std::vector<Index> Proposer::apportioned(const Assignment& unsized) const {
  std::vector<Index> exemplars = unsized.exemplars;
  const auto groups = clusters(unsized.labels, exemplars.size());
  std::vector<bool> is_chosen(problem_.size());
  for (Index k : exemplars) is_chosen[k] = true;
  Changes drops;
  std::vector<Index> added;
  for (Index c = 0; c < static_cast<Index>(exemplars.size()); ++c) {
    const std::size_t size = groups[c].size(), parts = size / sizes_.most;
    for (std::size_t j = 1; j < parts; ++j) {
      const Index k = homes_[groups[c][j * size / parts]];
      if (!is_chosen[k]) added.push_back(k), is_chosen[k] = true;
    }
    double gain = 0;
    for (Index i : groups[c]) {
      const double own = i == exemplars[c] ? 0 : unsized.similarity[i];
      gain += problem_.weights()[i] * (unsized.second_similarity[i] - own);
    }
    if (parts == 0 && gain > -kInfinity && !sizes_.is_fixed[exemplars[c]])
      drops.push_back({gain, -1, c});
  }
  drops = best_first(std::move(drops));
  for (std::size_t j = 0; j < std::min(added.size(), drops.size()); ++j)
    exemplars[drops[j].dropped_cluster] = added[j];
  return exemplars;
}

/// What a new exemplar would gain from the members of one cluster, whose places cost `price`.
double Proposer::add_gain(const SizedClusters& found, Index point, Indices members,
                          double price) const {
  std::vector<double> gains(members.size());
  problem_.similarity().block(members, {&point, 1}, gains.data());
  double sum = problem_.preferences()[point] - found.values[point];
  for (std::size_t j = 0; j < members.size(); ++j) {
    const Index i = members[j];
    gains[j] = i == point ? 0 : problem_.weights()[i] * gains[j] - found.values[i];
  }
  std::sort(gains.begin(), gains.end(), std::greater<>());
  for (Index j = 0; j < std::min(static_cast<Index>(gains.size()), sizes_.most); ++j) {
    if (j < sizes_.least || gains[j] + price > 0) sum += gains[j] + price;
  }
  return sum;
}

Changes Proposer::ranked_adds(const SizedClusters& found) {
  const std::size_t count = found.exemplars.size();
  const auto groups = clusters(found.labels, count);
  Changes changes;
  for (std::size_t c = 0; c < count; ++c) {
    problem_.runtime().checkpoint();
    Change best = {-kInfinity, -1, -1};
    for (int turn = 0; turn < kTries && found.counts[c] > 0; ++turn) {
      const Index k = homes_[draw_from(groups[c])];
      if (found.labels[k] >= 0 && found.exemplars[found.labels[k]] == k) continue;
      const double gain = found.counts[c] > sizes_.most
                              ? kInfinity
                              : add_gain(found, k, groups[c], found.prices[c]);
      if (gain > best.gain) best = {gain, k, -1};
    }
    if (best.added_point >= 0) changes.push_back(best);
  }
  for (Index i : groups[count]) {
    const bool is_stranded = problem_.outside_offer(i) == -kInfinity;
    const bool is_turned_away = search_.count == SizedSearch::fewest && found.second_labels[i] >= 0;
    // Several of these may be neighbours, which one cluster can serve.
    if ((is_stranded || is_turned_away) && draw(sizes_.least + 1) == 0)
      changes.push_back({kInfinity, homes_[i], -1});
  }
  return best_first(std::move(changes));
}

/// None of these clusters counts on another of them to take its members.
Changes Proposer::ranked_drops(const SizedClusters& found) const {
  const auto count = static_cast<Index>(found.exemplars.size());
  const auto groups = clusters(found.labels, count);
  Changes changes, apart;
  for (Index c = 0; c < count; ++c) {
    const Index exemplar = found.exemplars[c];
    double gain = sizes_.is_site[exemplar] ? -found.values[exemplar] : 0;
    for (Index i : groups[c]) gain += found.second_values[i] - found.values[i];
    if (found.counts[c] < sizes_.least) gain = kInfinity;
    if (!sizes_.is_fixed[exemplar] && gain > -kInfinity) changes.push_back({gain, -1, c});
  }
  std::vector<bool> is_dropped(count + 1), is_needed(count + 1);
  for (const Change& change : best_first(std::move(changes))) {
    const Index c = change.dropped_cluster;
    const auto loses_option = [&](Index i) { return is_dropped[found.second_labels[i] + 1]; };
    if (is_needed[c + 1] || std::any_of(groups[c].begin(), groups[c].end(), loses_option)) continue;
    is_dropped[c + 1] = true;
    for (Index i : groups[c]) is_needed[found.second_labels[i] + 1] = true;
    apart.push_back(change);
  }
  return apart;
}

Changes Proposer::adds(const SizedClusters& found, std::size_t most) {
  Changes ranked = ranked_adds(found);
  const double bar = bar_for(ranked, search_.count == SizedSearch::fewest ? kInfinity : 0);
  return leading(std::move(ranked), most, bar,
                 [&](std::size_t added) { return is_too_many(found.exemplars.size() + added); });
}

Changes Proposer::drops(const SizedClusters& found, std::size_t most) {
  Changes ranked = ranked_drops(found);
  const double bar = bar_for(ranked, search_.count == SizedSearch::fewest ? -kInfinity : 0);
  return leading(std::move(ranked), most, bar,
                 [&](std::size_t dropped) { return is_too_few(found.exemplars.size() - dropped); });
}

Changes Proposer::swaps(const SizedClusters& found, std::size_t most) {
  Changes pairs = ranked_adds(found);
  const Changes halves = ranked_drops(found);
  pairs.resize(std::min(pairs.size(), halves.size()));
  for (std::size_t j = 0; j < pairs.size(); ++j)
    pairs[j] = {pairs[j].gain + halves[j].gain, pairs[j].added_point, halves[j].dropped_cluster};
  return leading(std::move(pairs), most, 0, [](std::size_t) { return false; });
}

Changes Proposer::random(const SizedClusters& found, std::size_t count) {
  std::vector<Index> troubled;
  for (Index i : found.breaches > 0 ? Indices(members_) : Indices()) {
    const Index c = found.labels[i];
    const bool is_troubled = c < 0
                                 ? problem_.outside_offer(i) == -kInfinity
                                 : found.counts[c] < sizes_.least || found.counts[c] > sizes_.most;
    if (is_troubled) troubled.push_back(i);
  }
  Changes changes;
  while (changes.size() < count || draw(3) == 0) {
    const bool is_aimed = !troubled.empty() && draw(3) > 0;
    const Index near = is_aimed ? draw_from(troubled) : draw_from(problem_.candidates());
    // The point's own cluster makes way, or its second, or any.
    const std::size_t which = draw(4);
    Change change = {0, homes_[near],
                     which == 0   ? found.labels[near]
                     : which == 1 ? found.second_labels[near]
                                  : -1};
    if (change.dropped_cluster < 0 && !found.exemplars.empty())
      change.dropped_cluster = static_cast<Index>(draw(found.exemplars.size()));
    if (search_.count != SizedSearch::same && draw(2) == 0)
      (draw(2) == 0 ? change.added_point : change.dropped_cluster) = -1;
    changes.push_back(change);
  }
  return changes;
}

}  // namespace affinityprop
