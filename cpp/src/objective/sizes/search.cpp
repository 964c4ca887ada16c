// Which exemplars suit the sizes. A batch of changes is judged by an assignment and a few medoid
// steps, and kept wherever it gains.

#include <utility>

#include "base/common.hpp"
#include "objective/sizes/changes.hpp"

namespace affinityprop {
namespace {

/// The search ends once the random batches that failed in a row have visited this many points, or
/// have tried each swap this often.
constexpr double kPatience = 2e4, kTriesPerSwap = 2, kFewestFailures = 5, kThorough = 5;
/// Above this many points, a gain below `kSmallGain` of the members' similarities is no reason to
/// go on.
constexpr Index kFewPoints = 500;
constexpr double kSmallGain = 2e-3;
/// There, it also ends once its assignments have visited this many options for each point.
constexpr double kMostWork = 1500;
/// Further medoid steps are expected to gain no more than this many times what the last one did.
constexpr double kHope = 3;

/// What a clustering, or a part of one, is judged by.
struct Score {
  Index breaches = 0, lone = 0, count = 0;
  double net = 0;

  void add(const Score& other, Index sign) {
    breaches += sign * other.breaches, lone += sign * other.lone, count += sign * other.count;
    net += sign * other.net;
  }
};

class Searcher {
 public:
  Searcher(const Problem& problem, const Sizes& sizes, SizedSearch search)
      : problem_(problem), sizes_(sizes), search_(search), proposer_(problem, sizes, search) {}

  SizedClusters run(const Assignment& unsized) {
    const bool resizes = search_.count != SizedSearch::same;
    const std::vector<Index> exemplars =
        resizes ? proposer_.resized(unsized) : proposer_.apportioned(unsized);
    best_ = settled(assigned(exemplars, std::vector<double>(exemplars.size()), {}), nullptr);

    // Each kind of change has its own size of batch, which shrinks when it fails.
    struct Kind {
      Changes (Proposer::*propose)(const SizedClusters&, std::size_t);
      std::size_t batch;
    };
    const std::size_t all = problem_.size();
    Kind kinds[] = {
        {&Proposer::drops, resizes * all}, {&Proposer::adds, resizes * all}, {&Proposer::swaps, 4}};
    std::size_t at_random = 1 + exemplars.size() / 16;
    for (int failures = 0; failures < patience() && !is_spent();) {
      bool is_guided = false;
      for (Kind& kind : kinds) {
        if (kind.batch == 0 || is_spent()) continue;
        const Changes changes = (proposer_.*kind.propose)(best_, kind.batch);
        kind.batch = improves(changes) ? 2 * changes.size() : changes.size() / 4;
        is_guided |= kind.batch > 0;
      }
      if (is_guided || is_spent()) continue;
      const bool has_improved = improves(proposer_.random(best_, at_random));
      failures = has_improved ? 0 : failures + 1;
      at_random = has_improved ? at_random : 1 + (at_random - 1) / 3;
    }
    return std::move(best_);
  }

 private:
  SizedClusters assigned(std::vector<Index> exemplars, Span<double> prices, Indices earlier) {
    SizedClusters found =
        assign_within_sizes(problem_, sizes_, std::move(exemplars), prices, earlier);
    work_ += found.work;
    return found;
  }

  double effort() const { return search_.is_thorough || best_.breaches > 0 ? kThorough : 1; }
  bool is_spent() const {
    return problem_.size() > kFewPoints && work_ > effort() * kMostWork * problem_.size();
  }

  double patience() const {
    const double swaps = (best_.exemplars.size() + 1.0) * problem_.candidates().size();
    return effort() *
           std::max(kFewestFailures, std::min(kPatience / problem_.size(), kTriesPerSwap * swaps));
  }

  /// An exemplar answers for its cluster.
  Score score(const SizedClusters& found, Index point) const {
    const Index c = found.labels[point];
    const bool must_join = problem_.outside_offer(point) == -kInfinity;
    const bool may_be_lone = !must_join && !sizes_.is_site[point];
    if (c < 0) return {must_join, may_be_lone, 0, found.values[point]};
    if (found.exemplars[c] != point) return {0, 0, 0, found.values[point]};
    const Index size = found.counts[c];
    return {std::abs(size - std::clamp(size, sizes_.least, sizes_.most)), may_be_lone && size == 1,
            1, found.values[point]};
  }

  /// Of a difference between scores. It is infinite where more than the net similarity decides.
  double gain(const Score& change) const {
    const bool is_fewest = search_.count == SizedSearch::fewest;
    for (Index loss : {change.breaches, is_fewest * change.lone, is_fewest * change.count}) {
      if (loss != 0) return -loss * kInfinity;
    }
    return change.net;
  }

  double gain(const SizedClusters& from, const SizedClusters& to) const {
    Score after, before;
    for (Index i = 0; i < problem_.size(); ++i)
      after.add(score(to, i), 1), before.add(score(from, i), 1);
    after.add(before, -1);
    return gain(after);
  }

  double small_gain(const SizedClusters& found) const {
    const double rounding = 1e-12 * std::abs(found.net_similarity);
    double sum = found.net_similarity;
    for (Index k : found.exemplars) sum -= found.values[k];
    return problem_.size() <= kFewPoints ? rounding : rounding + kSmallGain * std::abs(sum);
  }

  /// Each cluster's best exemplar, with its members as they are.
  std::vector<Index> recentred(const SizedClusters& found) const {
    if (proposer_.members().size() < found.labels.size()) return best_sites(found);
    std::vector<Index> chosen = medoids(problem_, found.labels);
    for (std::size_t c = 0; c < chosen.size(); ++c) {
      if (sizes_.is_fixed[found.exemplars[c]]) chosen[c] = found.exemplars[c];
    }
    return chosen;
  }

  /// Among the closed sites that are some member's nearest.
  std::vector<Index> best_sites(const SizedClusters& found) const {
    const auto clusters = proposer_.clusters(found.labels, found.exemplars.size());
    std::vector<Index> chosen = found.exemplars, tried_by(problem_.size(), -1);
    std::vector<bool> is_open(problem_.size());
    for (Index k : chosen) is_open[k] = true;
    for (Index c = 0; c < static_cast<Index>(chosen.size()); ++c) {
      if (sizes_.is_fixed[chosen[c]]) continue;
      problem_.runtime().checkpoint();
      std::vector<Index> sites = {chosen[c]};
      for (Index i : clusters[c]) {
        const Index home = proposer_.home(i);
        if (!is_open[home] && std::exchange(tried_by[home], c) != c) sites.push_back(home);
      }
      std::vector<double> sums = take(problem_.preferences(), sites), block;
      for (std::size_t first = 0; first < clusters[c].size(); first += 256) {
        const Indices rows = Indices(clusters[c]).slice(first, 256);
        block.resize(rows.size() * sites.size());
        problem_.similarity().block(rows, sites, block.data());
        const double* value = block.data();
        for (Index i : rows) {
          for (double& sum : sums) sum += problem_.weights()[i] * *value++;
        }
      }
      is_open[chosen[c]] = false;
      is_open[chosen[c] = sites[std::max_element(sums.begin(), sums.end()) - sums.begin()]] = true;
    }
    return chosen;
  }

  /// Alternates medoid steps and assignments, unless there is no hope of beating the `rival`.
  SizedClusters settled(SizedClusters found, const SizedClusters* rival) {
    for (;;) {
      std::vector<Index> exemplars = recentred(found);
      if (exemplars == found.exemplars) return found;
      SizedClusters next = assigned(std::move(exemplars), found.prices, found.labels);
      const double step = gain(found, next);
      if (step <= 0) return found;
      found = std::move(next);
      if (step < small_gain(found) || (rival && gain(found, *rival) > kHope * step)) return found;
    }
  }

  /// Two clusterings split the points into regions that share no cluster in either, so each region
  /// can take the better one's exemplars.
  SizedClusters blended(SizedClusters found) {
    const Index n = problem_.size();
    std::vector<Index> parents = index_range(0, n + 1);
    const auto region = [&](Index i) {
      while (parents[i] != i) i = parents[i] = parents[parents[i]];
      return i;
    };
    for (const SizedClusters* each : {&best_, &found}) {
      for (Index i = 0; i < n; ++i) {
        if (each->labels[i] < 0) continue;
        const Index other = region(each->exemplars[each->labels[i]]);
        parents[region(i)] = other;
      }
    }
    std::vector<Score> changes(n + 1);
    for (Index i = 0; i < n; ++i)
      changes[region(i)].add(score(found, i), 1), changes[region(i)].add(score(best_, i), -1);
    // At a set count, the regions that trade exemplars stand or fall together.
    for (Index i = 0; i < n && search_.count == SizedSearch::same; ++i) {
      if (changes[i].count != 0) changes[parents[i] = n].add(changes[i], 1);
    }
    std::vector<Index> exemplars;
    std::vector<double> prices;
    bool has_gain = false, has_loss = false;
    for (const SizedClusters* each : {&best_, &found}) {
      for (std::size_t c = 0; c < each->exemplars.size(); ++c) {
        const double gained = gain(changes[region(each->exemplars[c])]);
        has_gain |= gained > 0, has_loss |= gained < 0;
        if ((gained > 0) != (each == &found)) continue;
        exemplars.push_back(each->exemplars[c]);
        prices.push_back(each->prices[c]);
      }
    }
    return has_gain && has_loss ? assigned(std::move(exemplars), prices, found.labels) : found;
  }

  /// Keeps what the changes gain, and says whether that is much.
  bool improves(const Changes& changes) {
    std::vector<Index> exemplars = best_.exemplars, kept;
    std::vector<double> prices = best_.prices;
    std::vector<bool> is_taken(problem_.size());
    for (Index k : exemplars) is_taken[k] = true;
    for (const auto [gain, added, dropped] : changes) {
      if (added >= 0 && is_taken[added]) continue;
      if (dropped >= 0 && (exemplars[dropped] < 0 || sizes_.is_fixed[exemplars[dropped]])) continue;
      if (dropped >= 0) exemplars[dropped] = -1;
      if (added < 0) continue;
      is_taken[added] = true;
      exemplars.push_back(added);
      prices.push_back(best_.labels[added] < 0 ? 0 : best_.prices[best_.labels[added]]);
    }
    for (std::size_t c = 0; c < exemplars.size(); ++c) {
      if (exemplars[c] >= 0) kept.push_back(static_cast<Index>(c));
    }
    if (exemplars == best_.exemplars || proposer_.is_too_few(kept.size()) ||
        proposer_.is_too_many(kept.size()))
      return false;
    SizedClusters found =
        blended(settled(assigned(take(exemplars, kept), take(prices, kept), best_.labels), &best_));
    const double gained = gain(best_, found);
    // Where few points still breach a rule, the way out often leads through worse clusterings.
    const bool wanders =
        problem_.size() <= kFewPoints && found.breaches > 0 && found.breaches == best_.breaches;
    if (gained > 0 || wanders) best_ = std::move(found);
    return !wanders && gained > small_gain(best_);
  }

  const Problem& problem_;
  const Sizes& sizes_;
  SizedSearch search_;
  Proposer proposer_;
  SizedClusters best_;
  double work_ = 0;
};

}  // namespace

SizedClusters search_within_sizes(const Problem& problem, const Sizes& sizes,
                                  const Assignment& unsized, SizedSearch search) {
  return Searcher(problem, sizes, search).run(unsized);
}

}  // namespace affinityprop
