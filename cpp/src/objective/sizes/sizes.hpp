#pragma once

// Limits on the clusters' sizes tie the rows together, so a row's best exemplar no longer decides.

#include "affinityprop/extraction.hpp"

namespace affinityprop {

struct Sizes {
  /// A cluster's members, with its exemplar unless that is a site.
  Index least, most;
  /// For each point. A site is no member of any cluster.
  std::vector<char> is_fixed, is_site;
  /// For each point, the first that is a copy of it.
  std::vector<Index> first_copy;
};

struct SizedClusters {
  std::vector<Index> exemplars;
  /// For each cluster: its members, and what a place in it costs. Every point has its best option
  /// once prices are taken off, and only a full cluster's price is positive, or a minimal one's
  /// negative.
  std::vector<Index> counts;
  std::vector<double> prices;
  /// For each point: its cluster or -1, and its weighted similarity.
  std::vector<Index> labels;
  std::vector<double> values;
  /// The same of its next best option, less that one's price.
  std::vector<Index> second_labels;
  std::vector<double> second_values;
  /// The points without any option, plus the members too many and too few.
  Index breaches = 0;
  double net_similarity = 0;
  /// How many options were visited to find this.
  double work = 0;
};

/// The best labels for these exemplars that keep the sizes, if any do. Good `prices` save time,
/// and so do the labels of an `earlier` clustering like this one.
SizedClusters assign_within_sizes(const Problem& problem, const Sizes& sizes,
                                  std::vector<Index> exemplars, Span<double> prices,
                                  Indices earlier);

struct SizedSearch {
  enum Count {
    /// As many exemplars as at the start.
    same,
    /// As many as the preferences make best.
    any,
    /// Leave the fewest points out or alone, with the fewest exemplars.
    fewest,
  };

  Count count;
  /// Tries several times as many changes.
  bool is_thorough;
  std::uint64_t seed;
};

/// Moves, swaps, adds and drops exemplars. The result has breaches if it found no way without.
SizedClusters search_within_sizes(const Problem& problem, const Sizes& sizes,
                                  const Assignment& unsized, SizedSearch search);

}  // namespace affinityprop
