#pragma once

// Where links are forbidden, few exemplars may not reach every point. Finding the fewest that do is
// set cover, which is NP-hard: this proves a count too low where that is easy, and else searches.

#include <tuple>

#include "affinityprop/local_search.hpp"
#include "base/common.hpp"

namespace affinityprop {

class Cover {
 public:
  Cover(const Problem& problem, Neighbors& lists)
      : runtime_(problem.runtime()),
        n_(problem.size()),
        options_(n_),
        served_(n_),
        memory_(runtime_, "its search for a cover", kListAdvice) {
    runtime_.parallel_ranges(n_, 256, [&](Index first, Index last) {
      std::vector<Neighbors::Request> requests;
      for (Index i = first; i < last; ++i) requests.push_back({i, -kInfinity});
      lists.grow(requests);
    });
    for (Index i = 0; i < n_; ++i) links_ += static_cast<double>(lists[i].columns.size() + 1);
    memory_.add(12 * links_ + 100.0 * n_);
    for (Index i = 0; i < n_; ++i) {
      runtime_.checkpoint();
      if (problem.outside_offer(i) > -kInfinity) continue;
      needy_.push_back(i);
      options_[i].assign(lists[i].columns.begin(), lists[i].columns.end());
      if (problem.preferences()[i] > -kInfinity) options_[i].push_back(i);
      for (Index k : options_[i]) served_[k].push_back(i);
    }
  }

  /// From exemplars that reach every point to `count` that do, or fewer.
  std::vector<Index> shrink(Indices exemplars, Index count) {
    const Index needed = lower_bound();
    const std::string start = "n_clusters=" + std::to_string(count) + " is too few: ";
    const std::string proof = "at least " + std::to_string(needed) + " exemplars";
    if (needed > count) {
      throw TooFewExemplars(start + "with the forbidden links it takes " + proof +
                            " to reach every point");
    }
    std::vector<Index> fewest = search(exemplars, count);
    if (fewest.size() <= static_cast<std::size_t>(count)) return fewest;
    throw TooFewExemplars(start + "with the forbidden links, the fewest exemplars found to reach " +
                          "every point are " + std::to_string(fewest.size()) + ", and it takes " +
                          proof);
  }

  /// As few as the search can find.
  std::vector<Index> smallest(Indices exemplars) { return search(exemplars, lower_bound()); }

 private:
  /// Trades one exemplar for another, while each point that is left out gains urgency, which leads
  /// out of local optima.
  std::vector<Index> search(Indices exemplars, std::size_t enough) {
    const std::vector<Index> swept = sweep();
    start_from(swept.size() < exemplars.size() ? swept : exemplars);
    std::vector<Index> fewest;
    for (Index added = -1; work_ < kPatience + kPatiencePerLink * links_ || fewest.empty();
         ++step_) {
      runtime_.checkpoint();
      if (left_out_.points.empty()) {
        // Copying every cover on the way down would take quadratic time.
        for (Index k; chosen_.points.size() > enough && stake_[k = least_needed(-1)] == 0;) flip(k);
        fewest = chosen_.points;
        if (fewest.size() <= enough) break;
        work_ = 0;
        flip(least_needed(-1));
        continue;
      }
      const Index dropped = least_needed(added);
      flip(dropped);
      flip(added = best_for(draw(left_out_.points), dropped));
      for (Index i : left_out_.points) {
        ++urgency_[i];
        credit(i, 1);
      }
    }
    return fewest;
  }

  /// Covers the points from the far end of a breadth-first walk, each by its most useful option.
  /// That leaves no gaps behind, and is the best possible on chains and trees.
  std::vector<Index> sweep() const {
    std::vector<Index> order, cover;
    std::vector<bool> is_seen(n_), is_walked(n_), is_covered(n_);
    for (Index root : needy_) {
      std::size_t next = order.size();
      if (!is_seen[root]) order.push_back(root);
      for (is_seen[root] = true; next < order.size(); ++next) {
        for (Index k : options_[order[next]]) {
          if (is_walked[k]) continue;
          is_walked[k] = true;
          for (Index i : served_[k]) {
            if (!is_seen[i]) order.push_back(i);
            is_seen[i] = true;
          }
        }
      }
    }
    std::vector<std::size_t> uncovered(n_);
    for (Index k = 0; k < n_; ++k) uncovered[k] = served_[k].size();
    for (auto point = order.rbegin(); point != order.rend(); ++point) {
      if (is_covered[*point]) continue;
      runtime_.checkpoint();
      cover.push_back(
          *std::max_element(options_[*point].begin(), options_[*point].end(),
                            [&](Index a, Index b) { return uncovered[a] < uncovered[b]; }));
      for (Index i : served_[cover.back()]) {
        if (is_covered[i]) continue;
        is_covered[i] = true;
        for (Index k : options_[i]) --uncovered[k];
      }
    }
    return cover;
  }

  /// How many links the search may visit without finding a smaller cover.
  static constexpr double kPatience = 2e7, kPatiencePerLink = 20;
  static constexpr std::size_t kDropsTried = 64;

  struct PointSet {
    std::vector<Index> points, place;

    bool has(Index point) const { return place[point] >= 0; }
    void toggle(Index point) {
      if (has(point)) {
        place[points[place[point]] = points.back()] = place[point];
        points.pop_back();
        place[point] = -1;
      } else {
        place[point] = static_cast<Index>(points.size());
        points.push_back(point);
      }
    }
  };

  /// Points that share no option need an exemplar each, and no exemplar serves more than it can.
  Index lower_bound() const {
    std::vector<Index> order = needy_;
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return options_[a].size() < options_[b].size(); });
    std::vector<bool> is_taken(n_);
    Index apart = 0;
    double shares = 0;
    for (Index i : order) {
      const std::vector<Index>& options = options_[i];
      std::size_t widest = 0;
      for (Index k : options) widest = std::max(widest, served_[k].size());
      shares += 1.0 / static_cast<double>(widest);
      if (std::any_of(options.begin(), options.end(), [&](Index k) { return is_taken[k]; }))
        continue;
      for (Index k : options) is_taken[k] = true;
      ++apart;
    }
    return std::max(apart, static_cast<Index>(std::ceil(shares * (1 - 1e-6))));
  }

  void start_from(Indices exemplars) {
    chosen_ = {{}, std::vector<Index>(n_, -1)};
    left_out_ = {needy_, positions_of(needy_, n_)};
    n_servers_.assign(n_, 0);
    servers_xor_.assign(n_, 0);
    urgency_.assign(n_, 1);
    flipped_at_.assign(n_, 0);
    stake_.assign(n_, 0);
    for (Index i = 0; i < n_; ++i) credit(i, 1);
    for (Index k : exemplars) flip(k);
  }

  void credit(Index point, std::int64_t amount) {
    for (Index k : options_[point]) stake_[k] += amount;
    work_ += static_cast<double>(options_[point].size());
  }

  void flip(Index k) {
    const Index sign = chosen_.has(k) ? -1 : 1;
    const std::int64_t own_stake = stake_[k];
    chosen_.toggle(k);
    flipped_at_[k] = step_;
    for (Index i : served_[k]) {
      if (sign < 0) --n_servers_[i], servers_xor_[i] ^= k;
      if (n_servers_[i] == 1) stake_[servers_xor_[i]] -= sign * urgency_[i];
      if (n_servers_[i] == 0) {
        left_out_.toggle(i);
        credit(i, -sign * urgency_[i]);
      }
      if (sign > 0) ++n_servers_[i], servers_xor_[i] ^= k;
    }
    stake_[k] = own_stake;
    work_ += static_cast<double>(served_[k].size() + kDropsTried);
  }

  Index draw(const std::vector<Index>& points) {
    return points[scramble(++draws_) % points.size()];
  }

  /// Ties go to whichever has been left alone longest, here and in `best_for`.
  Index least_needed(Index spared) {
    const std::vector<Index>& chosen = chosen_.points;
    const auto key = [&](Index k) { return std::tuple(k == spared, stake_[k], flipped_at_[k]); };
    Index best = chosen[0];
    for (std::size_t j = 0; j < std::min(kDropsTried, chosen.size()); ++j) {
      const Index k = chosen.size() > kDropsTried ? draw(chosen) : chosen[j];
      if (key(k) < key(best)) best = k;
    }
    return best;
  }

  Index best_for(Index point, Index barred) const {
    const auto key = [&](Index k) {
      return std::tuple(k == barred, -stake_[k], flipped_at_[k], k);
    };
    return *std::min_element(options_[point].begin(), options_[point].end(),
                             [&](Index a, Index b) { return key(a) < key(b); });
  }

  Runtime& runtime_;
  Index n_;
  /// The points without an outside offer.
  std::vector<Index> needy_;
  /// Each point's possible exemplars, and the reverse.
  std::vector<std::vector<Index>> options_, served_;
  PointSet chosen_, left_out_;
  /// Of each point's chosen options. Where there is one, the exclusive or names it.
  std::vector<Index> n_servers_, servers_xor_;
  /// A column's stake is the urgency of the points that flipping it would take in or leave out.
  std::vector<std::int64_t> urgency_, stake_, flipped_at_;
  std::int64_t step_ = 1;
  std::uint64_t draws_ = 0;
  double links_ = 0, work_ = 0;
  Reservation memory_;
};

}  // namespace affinityprop
