#pragma once

// The whole algorithm in one call, as Python's `affinityprop.cluster` runs it.

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "affinityprop/constraints.hpp"
#include "affinityprop/extraction.hpp"
#include "affinityprop/propagate.hpp"

namespace affinityprop {

enum class Refine {
  /// Keep the messages' exemplars.
  none,
  /// Move each exemplar to its cluster's best member, once. A count gets local search.
  medoid,
  /// Add, drop and swap exemplars until no such move gains. Slower, and about 1% better.
  swap,
};

/// Passes the messages of a problem whose points are these `rows` of the source.
using Propagator =
    std::function<Run(const Problem&, const Options&, Indices rows, std::shared_ptr<Neighbors>)>;

struct ClusterOptions {
  /// One value, or one for each row. Higher gives more clusters, and -inf bars a row. With
  /// `n_clusters` only the differences count. Empty takes `preference_quantile` of the
  /// similarities, or else their median.
  std::vector<double> preference;
  std::optional<double> preference_quantile;
  std::optional<Index> n_clusters;
  /// A row counts as this many copies; empty means 1. A row of weight 0 is only labelled.
  std::vector<double> weights;
  Constraints constraints;

  /// Its seed serves the sampling too. Copies are merged under automatic convergence, unless the
  /// messages are kept.
  Options messages;
  Refine refine = Refine::medoid;
  /// Join points by the largest R + A, unrefined, and not by similarity. Needs the dense engine.
  bool assign_by_criterion = false;
  /// Also find an upper bound, which takes about as long again.
  bool certify = false;

  /// The only rows that may be exemplars; empty means all.
  std::vector<Index> candidates;
  /// An approximation that saves time: pass messages to only this many sampled points, or this
  /// share of them. Each further sweep keeps the best exemplars, and samples the rest anew.
  std::optional<Index> sample_size;
  std::optional<double> sample_share;
  int sweeps = 1;

  std::shared_ptr<Runtime> runtime = std::make_shared<Runtime>();
  /// Told the name of each phase as it begins.
  std::function<void(const char*)> on_phase;
  /// By default, messages are passed in this process.
  Propagator propagator;
};

/// In the rows of the source. An exemplar's similarity is that to a copy of itself, and an
/// outlier's is the limit.
struct Clustering : Membership {
  /// In rising order.
  std::vector<Index> exemplars;
  /// The exemplars' preferences, plus every other row's weighted similarity to its exemplar.
  double net_similarity = 0;
  /// As given, or as found: one value, or one for each row.
  std::vector<double> preference;
  /// The messages that led here. `oscillated` is also set where local search mended a false stop.
  Run run;
  /// Whether the callback ended the run.
  bool stopped = false;
  /// Whether the aim was the fewest clusters that keep a limit.
  bool is_fewest = false;
  /// With `certify`: no clustering that the options allow has a higher net similarity.
  std::optional<double> upper_bound;
};

Clustering cluster(const SimilarityPtr& source, const ClusterOptions& options = {});

/// A clustering for each of `preferences`, in the place of that of the options. Empty chooses 20
/// rising ones, from a few clusters to clusters of a few points. The runs share their lists.
std::vector<Clustering> cluster_path(const SimilarityPtr& source, const ClusterOptions& options,
                                     std::vector<double> preferences = {});

/// Each point's similarity to a copy of itself: the diagonal, where there is one.
std::vector<double> self_similarity(const Similarity& similarity, Runtime& runtime);

}  // namespace affinityprop
