#pragma once

// With each point's two best exemplars known, the value of every add, drop and swap is a sum over
// its similarities down to the second. Each cluster keeps its share of those sums.

#include "affinityprop/extraction.hpp"
#include "objective/lists.hpp"

namespace affinityprop {

/// What a point gets now, and what it would get without its exemplar. Values are weighted. A point
/// that takes its outside offer is a cluster of its own, though no exemplar.
struct Standing {
  Index exemplar, fallback;
  double value, fallback_value;
};

/// What opening `column` is worth to one cluster.
struct Interest {
  Index column;
  /// How many of the stranded members could use it.
  Index rescued;
  /// With the cluster's exemplar kept, and on top of that if it is dropped.
  double gain, relief;
};

struct Cluster {
  std::vector<Index> members;
  std::vector<Interest> interests;
  /// The cost of dropping the exemplar is `loss + penalty`. The penalty is for `stranded` members,
  /// whose fallback is missing, or so poor that it would drown the other terms of a sum.
  double loss = 0, penalty = 0;
  Index stranded = 0;
  /// The part of the loss that falls on the other members.
  double worth = 0;
  /// The size of the terms in these sums.
  double magnitude = 0;
};

/// Either index may be -1.
struct Move {
  double gain;
  Index added, dropped;
};

class MoveTables {
 public:
  /// Adds exemplars for any points that have no link to one.
  MoveTables(const Problem& problem, Neighbors& lists, std::vector<Index> exemplars)
      : problem_(problem),
        lists_(lists),
        n_(problem.size()),
        is_exemplar_(n_),
        standings_(n_),
        clusters_(n_),
        add_gain_(n_),
        slots_(problem.runtime().threads()),
        memory_(problem.runtime(), "its local search", kListAdvice) {
    memory_.add(n_ * (sizeof(Standing) + sizeof(Cluster) + 24.0 + 4.0 * slots_.size()));
    const Assignment start = assign(problem, std::move(exemplars));
    for (Index k : start.exemplars) is_exemplar_[k] = true;
    effective_count_ = effective_count(start.labels);
    refresh(index_range(0, n_));
  }

  /// In rising order.
  const std::vector<Index>& exemplars() const { return exemplars_; }
  /// The exemplars, and the points that take their outside offers.
  const std::vector<Index>& heads() const { return heads_; }
  double net_similarity() const { return net_similarity_; }
  const Cluster& cluster(Index exemplar) const { return clusters_[exemplar]; }
  const Standing& standing(Index point) const { return standings_[point]; }

  /// What making `point` an exemplar would gain; -inf if it is one, or is barred.
  double add_gain(Index point) const { return add_gain_[point]; }

  /// Makes each move that touches no cluster of an earlier one, so that their gains add up.
  void make(const std::vector<Move>& moves) {
    // Every cluster that has an interest in a moved column: a fallback is one too.
    std::vector<Index> slot_of(n_, -1);
    std::vector<std::vector<Index>> interested;
    for (const Move& move : moves) {
      for (Index k : {move.added, move.dropped}) {
        if (k < 0 || slot_of[k] >= 0) continue;
        slot_of[k] = static_cast<Index>(interested.size());
        interested.emplace_back();
      }
    }
    for (Index e : heads_) {
      for (const Interest& interest : clusters_[e].interests) {
        if (slot_of[interest.column] >= 0) interested[slot_of[interest.column]].push_back(e);
      }
    }

    std::vector<bool> is_touched(n_);
    std::vector<Index> touched, rows;
    for (const Move& move : moves) {
      touched.clear();
      for (Index k : {move.added, move.dropped}) {
        if (k < 0) continue;
        touched.insert(touched.end(), interested[slot_of[k]].begin(), interested[slot_of[k]].end());
      }
      if (std::any_of(touched.begin(), touched.end(), [&](Index e) { return is_touched[e]; }))
        continue;
      for (Index e : touched) {
        is_touched[e] = true;
        rows.insert(rows.end(), clusters_[e].members.begin(), clusters_[e].members.end());
        clusters_[e].members.clear();
        forget_interests(clusters_[e]);
      }
      if (move.dropped >= 0) is_exemplar_[move.dropped] = false;
      if (move.added >= 0) is_exemplar_[move.added] = true;
    }
    refresh(rows);
  }

 private:
  /// Callers often forbid a link by a number such as -1e30.
  static constexpr double kDrowning = 1e6;

  /// Searching is several times slower, so lists that are in use may grow to twice the usual limit.
  bool suits_lists() const {
    const double clusters = std::min<double>(effective_count_, exemplars_.size() + 1);
    return !problem_.similarity().traits().indexed &&
           !has_long_lists(problem_, heads_.empty() ? clusters : 2 * clusters);
  }

  void forget_interests(Cluster& cluster) {
    memory_.add(-1.0 * sizeof(Interest) * cluster.interests.size());
    cluster.interests = std::vector<Interest>();
  }

  /// Finds these rows' standings, and rebuilds the clusters that they end up in.
  void refresh(const std::vector<Index>& rows) {
    Runtime& runtime = problem_.runtime();
    runtime.checkpoint();
    exemplars_.clear();
    for (Index k : problem_.candidates()) {
      if (is_exemplar_[k]) exemplars_.push_back(k);
    }
    if (!index_ && !suits_lists())
      index_ = make_search(problem_.similarity(), problem_.candidates(), runtime);
    index_ ? settle_by_search(rows) : settle_by_lists(rows);

    std::vector<Index> changed;
    for (Index i : rows) {
      require(standings_[i].exemplar >= 0, "a link was allowed in one block and -inf in another");
      Cluster& cluster = clusters_[standings_[i].exemplar];
      if (cluster.members.empty() || !cluster.interests.empty()) {
        changed.push_back(standings_[i].exemplar);
        forget_interests(cluster);
      }
      cluster.members.push_back(i);
    }
    runtime.parallel_for(changed.size(), [&](std::size_t j, int thread) {
      slots_[thread].resize(n_, -1);
      sum_interests(clusters_[changed[j]], slots_[thread]);
    });
    sum_add_gains();
  }

  /// `first` and `second` are the best exemplars other than the point itself.
  void settle(Index i, Hit first, Hit second) {
    const double outside = problem_.outside_offer(i);
    if (is_exemplar_[i]) {
      second = std::exchange(first, {i, problem_.preferences()[i]});
    } else if (outside > first.similarity) {
      first = {i, outside};
    }
    if (outside > second.similarity) second = {-1, outside};
    standings_[i] = {first.column, second.column, first.similarity, second.similarity};
  }

  /// False, and changes nothing, if the list ends before the row's fallback.
  bool settle_from_list(Index i) {
    const Neighbors::List& list = lists_[i];
    Hit best[2] = {{-1, -kInfinity}, {-1, -kInfinity}};
    const int needed = is_exemplar_[i] ? 1 : 2;
    int found = 0;
    for (std::size_t j = 0; j < list.columns.size() && found < needed; ++j) {
      if (is_exemplar_[list.columns[j]]) best[found++] = {list.columns[j], list.similarities[j]};
    }
    const double outside = problem_.outside_offer(i);
    if (found < needed && list.threshold > -kInfinity && list.threshold >= outside) return false;
    settle(i, best[0], best[1]);
    return true;
  }

  void settle_by_search(Indices rows) {
    const Nearest best = nearest(problem_.similarity(), rows, exemplars_, 2, problem_.runtime());
    for (std::size_t j = 0; j < rows.size(); ++j) {
      const auto hit = [&](std::size_t place) {
        const Index position = best.positions[place];
        return Hit{position < 0 ? -1 : exemplars_[position],
                   problem_.weights()[rows[j]] * best.similarities[place]};
      };
      settle(rows[j], hit(2 * j), hit(2 * j + 1));
    }
  }

  /// Grows the lists that end before their row's fallback.
  void settle_by_lists(Indices rows) {
    Runtime& runtime = problem_.runtime();
    std::vector<char> is_settled(rows.size());
    runtime.parallel_ranges(rows.size(), 256, [&](std::size_t first, std::size_t last) {
      for (std::size_t j = first; j < last; ++j) is_settled[j] = settle_from_list(rows[j]);
    });
    std::vector<Index> rest;
    for (std::size_t j = 0; j < rows.size(); ++j) {
      if (!is_settled[j]) rest.push_back(rows[j]);
    }
    if (rest.empty()) return;
    settle_by_search(rest);
    runtime.parallel_ranges(rest.size(), 256, [&](std::size_t first, std::size_t last) {
      std::vector<Neighbors::Request> requests;
      for (Index i : Indices(rest).slice(first, last - first)) {
        if (standings_[i].fallback_value < lists_[i].threshold)
          requests.push_back({i, standings_[i].fallback_value});
      }
      lists_.grow(requests);
      // A source may round differently each time, so listed values come first.
      for (const Neighbors::Request& request : requests) settle_from_list(request.row);
    });
  }

  /// Calls `visit(member, its entries above its fallback)` for each member.
  template <class Visit>
  void for_each_row(Indices members, Visit&& visit) const {
    if (index_) {
      std::vector<Query> queries;
      for (Index i : members)
        queries.push_back({i, problem_.weights()[i], standings_[i].fallback_value, kInfinity});
      return index_->within(queries,
                            [&](std::size_t j, Span<Hit> hits) { visit(members[j], hits); });
    }
    std::vector<Hit> hits;
    for (Index i : members) {
      const Neighbors::List& list = lists_[i];
      const auto first = list.similarities.begin();
      hits.resize(std::lower_bound(first, list.similarities.end(), standings_[i].fallback_value,
                                   std::greater<>()) -
                  first);
      for (std::size_t j = 0; j < hits.size(); ++j) hits[j] = {list.columns[j], first[j]};
      visit(i, hits);
    }
  }

  /// `slots` maps a column to its interest, and is all -1 between calls.
  void sum_interests(Cluster& cluster, std::vector<Index>& slots) {
    cluster = {std::move(cluster.members), {}};
    std::vector<Interest> interests;
    const auto interest_in = [&](Index k) -> Interest& {
      if (slots[k] < 0) {
        slots[k] = static_cast<Index>(interests.size());
        interests.push_back({k, 0, 0, 0});
      }
      return interests[slots[k]];
    };
    double scale = 0;
    for (Index i : cluster.members) scale = std::max(scale, std::abs(standings_[i].value));
    const double drowning = scale > 0 ? kDrowning * scale : kInfinity;
    for_each_row(cluster.members, [&](Index i, Span<Hit> entries) {
      const Standing standing = standings_[i];
      const bool stranded = standing.value - standing.fallback_value >= drowning;
      const double without = stranded ? standing.value : standing.fallback_value;
      cluster.stranded += stranded;
      cluster.penalty += without - standing.fallback_value;
      cluster.loss += standing.value - without;
      if (!is_exemplar_[i]) cluster.worth += standing.value - without;
      cluster.magnitude += std::abs(standing.value) + std::abs(without);
      if (problem_.preferences()[i] > -kInfinity) {
        // A member that becomes an exemplar needs no fallback.
        Interest& own = interest_in(i);
        own.relief += standing.value - without;
        own.rescued += stranded;
      }
      if (standing.fallback >= 0) interest_in(standing.fallback);
      // An exemplar stays its own, whatever else opens.
      const double bar = is_exemplar_[i] ? kInfinity : standing.value;
      for (const auto [column, similarity] : entries) {
        const double kept = std::min(similarity, bar);
        Interest& interest = interest_in(column);
        interest.gain += similarity - kept;
        interest.relief += kept - without;
        interest.rescued += stranded;
      }
    });
    for (const Interest& interest : interests) slots[interest.column] = -1;
    memory_.add(1.0 * sizeof(Interest) * interests.size());
    cluster.interests.assign(interests.begin(), interests.end());
  }

  void sum_add_gains() {
    std::vector<Index> labels(n_);
    for (Index i = 0; i < n_; ++i) labels[i] = standings_[i].exemplar;
    effective_count_ = effective_count(labels);
    heads_.clear();
    net_similarity_ = 0;
    for (Index k = 0; k < n_; ++k) {
      if (standings_[k].exemplar == k) heads_.push_back(k);
      net_similarity_ += standings_[k].value;
      add_gain_[k] = is_exemplar_[k] ? -kInfinity : problem_.preferences()[k] - standings_[k].value;
    }
    for (Index e : heads_) {
      for (const Interest& interest : clusters_[e].interests) {
        add_gain_[interest.column] += interest.gain;
      }
    }
  }

  const Problem& problem_;
  Neighbors& lists_;
  Index n_;
  /// Finds entries in the place of the lists, in no memory.
  std::unique_ptr<Search> index_;
  std::vector<Index> exemplars_, heads_;
  double net_similarity_ = 0, effective_count_;
  std::vector<char> is_exemplar_;
  std::vector<Standing> standings_;
  /// Indexed by exemplar.
  std::vector<Cluster> clusters_;
  std::vector<double> add_gain_;
  std::vector<std::vector<Index>> slots_;
  Reservation memory_;
};

}  // namespace affinityprop
