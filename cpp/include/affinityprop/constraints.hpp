#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// Rules that a clustering must keep. Where they cannot be kept, or no way to keep them is found,
/// `cluster` throws std::invalid_argument and says which of the two it is.
struct Constraints {
  /// These rows are exemplars. They count toward `n_clusters`.
  std::vector<Index> fixed;
  /// No row is less similar to its exemplar. With this limit and no preference or count, the aim is
  /// the fewest clusters, and then the tightest.
  std::optional<double> min_similarity;
  /// A row may stay out, with the label -1, at the price of a link at the limit.
  bool outliers = false;
  /// How many rows a cluster may have, whatever their weights.
  std::optional<Index> min_size, max_size;
  /// The last so many rows are sites, and the others customers. Only a site may be an exemplar, and
  /// its preference is minus its opening cost. A site joins no cluster, and counts toward no size.
  Index sites = 0;

  bool any() const { return !fixed.empty() || min_similarity || outliers || has_sizes() || sites; }
  bool has_sizes() const { return min_size || max_size; }
};

/// The lowest similarity that counts as keeping a limit: a link at the limit may round below it.
inline double lowest_link(double min_similarity) {
  return min_similarity - 1e-12 * std::abs(min_similarity);
}

/// A customers by sites matrix of float or double, read in place, as the square source that
/// `Constraints::sites` describes. `distance_power` is as in MatrixForm.
template <class T>
SimilarityPtr from_customers_by_sites(MatrixView<T> matrix, Runtime& runtime,
                                      double distance_power = 0);

}  // namespace affinityprop
