#pragma once

// Finds the large similarities of a source without looking at all of them.

#include <functional>
#include <memory>
#include <vector>

#include "affinityprop/runtime.hpp"
#include "affinityprop/types.hpp"

namespace affinityprop {

class Similarity;

/// Asks for the columns k with `weight * s(row, k) + offset(k) > floor`.
struct Query {
  static constexpr Index kAll = std::numeric_limits<Index>::max();

  Index row;
  double weight;
  double floor;
  /// Columns with `weight * s` above this are known to the caller. A repeatable source leaves them
  /// out.
  double known_above = kInfinity;
  /// Only this many of the best hits are needed, though more may come. Without offsets, a tie goes
  /// to the earlier of the search's columns.
  Index most = kAll;
};

struct Hit {
  Index column;
  /// Already multiplied by the query's weight.
  double similarity;
};

/// Takes a query's position and its hits, in any order, and may change them.
using HitSink = std::function<void(std::size_t, std::vector<Hit>&)>;

/// A set of columns, arranged for threshold queries. The const methods are thread-safe.
class Search {
 public:
  virtual ~Search() = default;

  /// Borrows every offset(k) from an array with one value per point, which must not change before
  /// the next call. Offsets start at 0, and are finite.
  virtual void set_offsets(const double* offsets) = 0;

  /// Answers each query exactly and once. A row is never its own hit.
  virtual void within(Span<Query> queries, const HitSink& sink) const = 0;

  /// The same on all the runtime's threads, any of which may call the sink.
  virtual void within_parallel(Span<Query> queries, const HitSink& sink, Runtime& runtime) const;

  /// For each row, a similarity that at least `rank` columns reach (the row's own may be one), or
  /// -inf. A `stride` above 1 allows looking at that fraction of the columns, so that about
  /// `rank * stride` reach it. Only for a search without offsets.
  virtual void levels(Indices rows, int rank, int stride, double* out) const = 0;

  /// About how many columns a query would have to scan; 0 where a longer list would spare nothing.
  virtual double effort(const Query& /*query*/) const { return 0; }
};

/// The search that suits the source. The source and the runtime must outlive it.
std::unique_ptr<Search> make_search(const Similarity& similarity, Indices columns,
                                    Runtime& runtime);

/// A numbering that puts similar points together. Selecting it speeds up the pruned engine. Pass
/// the `weights` that the problem will have.
std::vector<Index> locality_order(const Similarity& similarity, Runtime& runtime,
                                  Span<double> weights = {});

}  // namespace affinityprop
