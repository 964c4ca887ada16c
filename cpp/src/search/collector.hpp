#pragma once

#include "affinityprop/search.hpp"
#include "base/common.hpp"

namespace affinityprop {

/// Gathers one query's hits. Once it has the `most` that are needed, a hit must beat the worst.
class Collector {
 public:
  void start(const Query& query) {
    query_ = query;
    worst_order_ = -1;
    shown_ = 0;
    hits_.clear();
    best_.clear();
  }

  /// The query, with a floor that whatever could still be kept is above.
  Query query() const {
    Query rest = query_;
    if (worst_order_ >= 0) rest.floor = std::nextafter(rest.floor, -kInfinity);
    return rest;
  }

  /// `value` is weighted and includes the offset. Of equal values the lower `order` wins.
  bool wants(double value, Index order) const {
    return value >= query_.floor && (value > query_.floor || order < worst_order_);
  }

  void show(Index column, double unweighted, double offset, Index order) {
    const double similarity = query_.weight * unweighted, value = similarity + offset;
    if (!wants(value, order) || similarity > query_.known_above || column == query_.row) return;
    if (query_.most == Query::kAll) return hits_.push_back({column, similarity});
    rank({value, similarity, order, column});
  }

  /// The first of `count` orders, after all that this has given.
  Index next_orders(Index count) { return (shown_ += count) - count; }

  std::vector<Hit>& finish() {
    for (const Ranked& hit : best_) hits_.push_back({hit.column, hit.similarity});
    return hits_;
  }

 private:
  struct Ranked {
    double value, similarity;
    Index order, column;

    bool operator<(const Ranked& other) const {
      return value > other.value || (value == other.value && order < other.order);
    }
  };

  void rank(const Ranked& hit);

  Query query_ = {};
  /// -1 until there are enough.
  Index worst_order_ = -1;
  Index shown_ = 0;
  std::vector<Hit> hits_;
  /// Once there are enough, a heap with the worst on top.
  std::vector<Ranked> best_;
};

/// Keeps the `rank` largest values that it is shown.
class Leaders {
 public:
  explicit Leaders(int rank) : values_(rank, -kInfinity) {}

  double last() const { return values_.back(); }

  void show(double value) {
    if (!(value > last())) return;
    std::size_t place = values_.size() - 1;
    for (; place > 0 && values_[place - 1] < value; --place) values_[place] = values_[place - 1];
    values_[place] = value;
  }

 private:
  std::vector<double> values_;
};

}  // namespace affinityprop
