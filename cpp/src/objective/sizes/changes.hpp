#pragma once

// Which changes of the exemplars are worth an assignment under sizes.

#include "objective/sizes/sizes.hpp"

namespace affinityprop {

/// Either index may be -1. The gain is an estimate, and infinite if the change mends a breach.
struct Change {
  double gain;
  Index added_point, dropped_cluster;
};

using Changes = std::vector<Change>;

class Proposer {
 public:
  Proposer(const Problem& problem, const Sizes& sizes, SizedSearch search);

  /// The points that are not sites.
  const std::vector<Index>& members() const { return members_; }
  /// A point itself if it may be an exemplar, or else the nearest that may.
  Index home(Index point) const { return homes_[point]; }
  /// Each cluster's members, and last the points that are in none.
  std::vector<std::vector<Index>> clusters(Indices labels, std::size_t count) const;

  /// Whether so many clusters cannot hold the points, or cannot be filled.
  bool is_too_few(std::size_t count) const { return 1.0 * count * sizes_.most < must_join_; }
  bool is_too_many(std::size_t count) const { return 1.0 * count * sizes_.least > members_.size(); }

  /// Splits the clusters that are too large, and then meets a count that the sizes allow.
  std::vector<Index> resized(const Assignment& unsized);
  /// Splits the clusters that are far too large, at the expense of those that are worth least.
  std::vector<Index> apportioned(const Assignment& unsized) const;

  /// Up to `most` changes that the prices speak for, best first.
  Changes adds(const SizedClusters& found, std::size_t most);
  Changes drops(const SizedClusters& found, std::size_t most);
  Changes swaps(const SizedClusters& found, std::size_t most);
  /// At least `count`. While there are breaches, most are made where those are.
  Changes random(const SizedClusters& found, std::size_t count);

 private:
  Changes ranked_adds(const SizedClusters& found);
  Changes ranked_drops(const SizedClusters& found) const;
  double add_gain(const SizedClusters& found, Index point, Indices members, double price) const;
  std::size_t draw(std::size_t bound);
  Index draw_from(Indices points) { return points[draw(points.size())]; }

  const Problem& problem_;
  const Sizes& sizes_;
  SizedSearch search_;
  std::vector<Index> members_, homes_;
  /// How many members have no outside offer.
  Index must_join_ = 0;
  std::uint64_t draws_ = 0;
};

}  // namespace affinityprop
