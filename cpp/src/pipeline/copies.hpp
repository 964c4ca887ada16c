#pragma once

// The source has *rows*. Messages pass among *points*: each stands for a row with weight, and for
// those of its copies that would never do better than to join it.

#include "affinityprop/similarity.hpp"

namespace affinityprop {

struct Rows {
  /// Empty `weights` mean 1.
  Rows(SimilarityPtr similarity, std::vector<double> weights, Runtime& runtime);

  Index size() const { return similarity->size(); }

  /// For each row, the one that stands for it, or -1 if it has no weight.
  using Leaders = std::vector<Index>;

  Leaders unmerged() const;
  /// Merges the copies whose diagonal is the same as their similarity to each other.
  Leaders identical() const;
  /// Merges the copies that would gain at most `enough` by being exemplars beside their leader.
  /// Nothing is lost by that while any other exemplar is worth as much to add.
  Leaders interchangeable(Span<double> preferences, double enough) const;

  /// The least that adding an exemplar can gain, whichever the others are. A row may also
  /// have an `outside` similarity.
  double least_gain(Span<double> preferences, double outside) const;

  /// What being an exemplar is worth to a row, with the copies that its weight stands for.
  double standing_alone(Index row, double preference) const {
    return preference + (weights[row] - 1) * self_similarity[row];
  }

  SimilarityPtr similarity;
  std::vector<double> weights, diagonal;
  Copies copies;
  std::vector<double> self_similarity;
  /// The rows that are never merged; empty if there are none.
  std::vector<bool> stays_apart;

 private:
  /// What a row gains by being an exemplar, over joining its most similar row.
  double gain(Index row, double preference, double outside = -kInfinity) const;

  /// `claim(row)` is NaN for a row that stays apart. Of the others, the first with the highest
  /// leads.
  template <class Claim>
  Leaders merged(Claim&& claim) const;
};

struct Distinct {
  /// `reorder` numbers them for locality.
  Distinct(const Rows& source, Rows::Leaders leaders, bool reorder, Runtime& runtime);

  Index size() const { return similarity->size(); }

  Rows::Leaders leaders;
  SimilarityPtr similarity;
  /// For each point: its row, that row's place among all such rows, and its copies' total weight.
  std::vector<Index> rows, ranks;
  std::vector<double> weights;
  /// For each row, its point or -1.
  std::vector<Index> of_row;
};

}  // namespace affinityprop
