#pragma once

// For any level u(i) of each row, at or above its outside offer, no clustering beats
//
//     sum_i u(i) + sum_k max(0, surplus(k)),
//     surplus(k) = p(k) - u(k) + sum_{i != k} max(0, s(i,k) - u(i)),
//
// where a fixed count takes that many of the largest surpluses instead of the positive ones. The
// least such bound is a saddle point in u and the columns' fractional openings y, which primal-dual
// proximal steps approach: a row's step is exact, by one walk down its sorted list.

#include "affinityprop/extraction.hpp"
#include "objective/lists.hpp"
#include "objective/median.hpp"

namespace affinityprop {

struct ColumnSum {
  double surplus;
  /// The weight of the rows whose levels the surplus depends on.
  double mass;
};

class Relaxation {
 public:
  Relaxation(const Problem& problem, Neighbors& lists, const Assignment& start, bool same_count)
      : problem_(&problem),
        lists_(&lists),
        n_(problem.size()),
        count_(same_count ? start.exemplars.size() : 0),
        levels_(n_),
        opening_(n_),
        lengths_(n_),
        columns_(n_),
        memory_(problem.runtime(), "its certificate", kListAdvice) {
    for (Index k : start.exemplars) opening_[k] = 1;
    leading_ = opening_;
    if (!problem.outside_offers().empty()) levels_ = problem.outside_offers();
    share_costs(start);
    // Each block sums into its own copy of the columns, so their number must not depend on threads.
    const double length =
        1.0 * problem.candidates().size() / std::max<std::size_t>(start.exemplars.size(), 1);
    const auto pairs = static_cast<std::size_t>(std::clamp(length / 32, 1.0, 32.0));
    partial_.resize(n_ * length < 2e4 ? 1 : 2 * pairs);
    memory_.add(n_ * (100.0 + sizeof(ColumnSum) * partial_.size()));
    for (std::vector<ColumnSum>& part : partial_) part.resize(n_);
    sweep(levels_, [&](Index i) { return levels_[i]; });
  }

  void step() {
    sweep(levels_, [&](Index i) { return next_level(i); });
    open_columns();
  }

  /// The bound at the current levels, or better, at levels raised to remove the surpluses: many
  /// neighbouring columns with a small surplus cost far more than the raise that removes it.
  double bound() {
    return raised_bound([&](std::vector<double>& levels, const std::vector<double>& raise) {
      sweep(levels, [&](Index i) {
        double most = raise[i];
        for (Index j = 0; j < lengths_[i]; ++j)
          most = std::max(most, raise[(*lists_)[i].columns[j]]);
        return levels[i] + problem_->weights()[i] * most;
      });
    });
  }

  /// The same for a problem with more candidates, whose entries are searched for and not kept.
  /// Also gives how far each one's surplus passes what it takes to open.
  double bound_of(const Problem& whole, std::vector<double>& excess) {
    problem_ = &whole;
    const auto search = make_search(whole.similarity(), whole.candidates(), whole.runtime());
    scan(*search, levels_, std::vector<double>(n_));
    for (Index k : whole.candidates()) excess[k] = columns_[k].surplus - price_;
    return raised_bound([&](std::vector<double>& levels, const std::vector<double>& raise) {
      scan(*search, levels, raise);
    });
  }

  /// Goes on from the same levels and openings, with candidates that include the earlier ones.
  void resume(const Problem& problem, Neighbors& lists) {
    problem_ = &problem;
    lists_ = &lists;
    sweep(levels_, [&](Index i) { return levels_[i]; });
  }

  /// Sets the ratio of the two step sizes to that of the distances covered since the last call.
  void rebalance() {
    if (!old_levels_.empty()) {
      double rows = 0, columns = 0;
      for (Index i = 0; i < n_; ++i) {
        rows += std::pow((levels_[i] - old_levels_[i]) / balance_, 2) * (lengths_[i] + 1) /
                problem_->weights()[i];
        columns += std::pow(opening_[i] - old_opening_[i], 2) * columns_[i].mass;
      }
      if (rows > 0 && columns > 0)
        balance_ *= std::clamp(std::sqrt(std::sqrt(rows / columns)), 0.25, 4.0);
    }
    old_levels_ = levels_;
    old_opening_ = opening_;
  }

  const std::vector<double>& openings() const { return opening_; }

  /// How many entries a sweep visits.
  double entries() const { return std::accumulate(lengths_.begin(), lengths_.end(), 1.0 * n_); }

 private:
  /// Relative to the terms of the bound: more than their sum can lose to rounding.
  static constexpr double kRounding = 1e-12;

  template <class Lift>
  double raised_bound(Lift&& lift) {
    double best = value(levels_);
    std::vector<double> raised = levels_, raise(n_);
    for (int pass = 0; pass < 2; ++pass) {
      for (Index k : problem_->candidates())
        raise[k] = std::max(0.0, columns_[k].surplus - price_) / columns_[k].mass;
      lift(raised, raise);
      best = std::min(best, value(raised));
    }
    return best;
  }

  /// Lifts each row by the largest `raise` of the columns above its level, and sums the columns.
  void scan(const Search& search, std::vector<double>& levels, const std::vector<double>& raise) {
    problem_->runtime().parallel_for(partial_.size(), [&](std::size_t block, int) {
      std::vector<Query> queries;
      for (Index i :
           index_range(n_ * block / partial_.size(), n_ * (block + 1) / partial_.size())) {
        queries.push_back({i, problem_->weights()[i], levels[i], kInfinity});
      }
      ColumnSum* const sums = partial_[block].data();
      search.within(queries, [&](std::size_t position, Span<Hit> hits) {
        const Query& query = queries[position];
        double most = raise[query.row];
        for (const Hit& hit : hits) most = std::max(most, raise[hit.column]);
        const double level = levels[query.row] += query.weight * most;
        for (const Hit& hit : hits) {
          sums[hit.column].surplus += std::max(hit.similarity - level, 0.0);
          sums[hit.column].mass += query.weight * (hit.similarity > level);
        }
      });
    });
    sum_columns(levels);
  }

  /// Starts each cluster at the common level at which its members just pay for their exemplar,
  /// though none pays more than a move to its second choice would cost it.
  void share_costs(const Assignment& start) {
    const std::vector<double>& weights = problem_->weights();
    std::vector<std::vector<Index>> clusters(start.exemplars.size());
    for (Index i = 0; i < n_; ++i) {
      if (start.labels[i] >= 0) clusters[start.labels[i]].push_back(i);
    }
    std::vector<double> scales(clusters.size());
    problem_->runtime().parallel_for(clusters.size(), [&](std::size_t c, int) {
      const Index exemplar = start.exemplars[c];
      const auto level = [&](Index i, double common) {
        const double capped = i == exemplar ? common : std::min(common, start.similarity[i]);
        return weights[i] * std::max(capped, start.second_similarity[i]);
      };
      double net = 0, mass = 0, high = -kInfinity;
      for (Index i : clusters[c]) {
        net += start.similarity[i] * (i == exemplar ? 1 : weights[i]);
        mass += weights[i];
        if (i != exemplar) high = std::max(high, start.similarity[i]);
      }
      double low = net / mass;
      high = std::max(high, low);
      scales[c] = (high - low) * std::sqrt(clusters[c].size());
      for (int halving = 0; halving < 12; ++halving) {
        const double middle = (low + high) / 2;
        double sum = 0;
        for (Index i : clusters[c]) sum += level(i, middle);
        (sum > net ? high : low) = middle;
      }
      for (Index i : clusters[c]) levels_[i] = level(i, low);
      if (scales[c] == 0) scales[c] = std::abs(levels_[exemplar] - net) / mass;
    });
    scales.erase(std::remove(scales.begin(), scales.end(), 0.0), scales.end());
    if (!scales.empty()) balance_ = 0.2 * median(std::move(scales));
  }

  /// Moves each row to `level_of(row)`, and sums the columns.
  template <class Level>
  void sweep(std::vector<double>& levels, Level&& level_of) {
    Runtime& runtime = problem_->runtime();
    runtime.parallel_for(partial_.size(), [&](std::size_t block, int) {
      ColumnSum* const sums = partial_[block].data();
      const auto pay = [&](Index i) {
        const Neighbors::List& list = (*lists_)[i];
        const double level = levels[i], weight = problem_->weights()[i];
        const auto size = static_cast<Index>(list.columns.size());
        Index j = 0;
        for (; j < size && list.similarities[j] > level; ++j) {
          ColumnSum& sum = sums[list.columns[j]];
          sum = {sum.surplus + (list.similarities[j] - level), sum.mass + weight};
        }
        lengths_[i] = j;
      };
      const auto bounded = [&](Index i) {
        return std::max(level_of(i), problem_->outside_offer(i));
      };
      std::vector<Neighbors::Request> requests;
      const auto last = static_cast<Index>(n_ * (block + 1) / partial_.size());
      for (auto first = static_cast<Index>(n_ * block / partial_.size()); first < last;
           first += 64) {
        runtime.checkpoint();
        const Index end = std::min(last, first + 64);
        requests.clear();
        double next[64];
        for (Index i = first; i < end; ++i) {
          next[i - first] = bounded(i);
          if (next[i - first] < (*lists_)[i].threshold) requests.push_back({i, next[i - first]});
        }
        lists_->grow(requests);
        // A longer list can only raise a level, which then depends on no list's length.
        for (const Neighbors::Request& request : requests)
          next[request.row - first] = bounded(request.row);
        for (Index i = first; i < end; ++i) {
          levels[i] = next[i - first];
          pay(i);
        }
      }
    });
    sum_columns(levels);
  }

  void sum_columns(const std::vector<double>& levels) {
    problem_->runtime().parallel_ranges(n_, 4096, [&](Index first, Index last) {
      for (Index k = first; k < last; ++k) {
        ColumnSum total = {problem_->preferences()[k] - levels[k], problem_->weights()[k]};
        for (std::vector<ColumnSum>& part : partial_) {
          total = {total.surplus + part[k].surplus, total.mass + part[k].mass};
          part[k] = {};
        }
        columns_[k] = total;
      }
    });
  }

  /// Minimises u (1 - y(i)) + sum_k y(k) max(0, s(i,k) - u) + (u - u(i))^2 / (2 step) over u.
  double next_level(Index i) const {
    const Neighbors::List& list = (*lists_)[i];
    const double step = balance_ * problem_->weights()[i] / (lengths_[i] + 1);
    double level = levels_[i] - step * (1 - leading_[i]);
    for (std::size_t j = 0; j < list.columns.size() && list.similarities[j] > level; ++j) {
      level += step * leading_[list.columns[j]];
      if (level > list.similarities[j]) return list.similarities[j];
    }
    return level;
  }

  void open_columns() {
    const auto opened = [&](Index k) {
      return opening_[k] + (columns_[k].surplus - price_) / (balance_ * columns_[k].mass);
    };
    // With a fixed count, the price of an exemplar is whatever opens that many.
    for (int pass = 0; count_ && pass < 4; ++pass) {
      double excess = -1.0 * count_, slope = 0;
      for (Index k : problem_->candidates()) {
        const double y = opened(k);
        excess += std::max(y, 0.0);
        if (y > 0) slope += 1 / (balance_ * columns_[k].mass);
      }
      if (slope > 0) price_ += excess / slope;
    }
    for (Index k : problem_->candidates()) {
      const double y = std::max(opened(k), 0.0);
      leading_[k] = 2 * y - opening_[k];
      opening_[k] = y;
    }
  }

  double value(const std::vector<double>& levels) const {
    std::vector<double> surpluses;
    for (Index k : problem_->candidates()) {
      if (count_ || columns_[k].surplus > 0) surpluses.push_back(columns_[k].surplus);
    }
    if (count_) {
      std::nth_element(surpluses.begin(), surpluses.begin() + (count_ - 1), surpluses.end(),
                       std::greater<>());
      surpluses.resize(count_);
    }
    double sum = 0, size = 0;
    for (Span<double> terms : {Span<double>(levels), Span<double>(surpluses)}) {
      for (double term : terms) sum += term, size += std::abs(term);
    }
    return sum + kRounding * size;
  }

  const Problem* problem_;
  Neighbors* lists_;
  Index n_;
  /// 0 if any count will do.
  std::size_t count_;
  /// u, y, and y carried one step further.
  std::vector<double> levels_, opening_, leading_;
  std::vector<double> old_levels_, old_opening_;
  /// How many of each row's entries are above its level.
  std::vector<Index> lengths_;
  std::vector<ColumnSum> columns_;
  std::vector<std::vector<ColumnSum>> partial_;
  /// The surplus that a column needs in order to open.
  double price_ = 0;
  /// Lengthens the rows' steps, and shortens the columns'.
  double balance_ = 1;
  Reservation memory_;
};

}  // namespace affinityprop
