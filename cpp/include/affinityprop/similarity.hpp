#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "affinityprop/runtime.hpp"
#include "affinityprop/search.hpp"
#include "affinityprop/types.hpp"

namespace affinityprop {

struct WeightedValue {
  double value, weight;
};

/// How the finite off-diagonal similarities fall around a bracket. A pair weighs w(i) * w(k).
struct Tally {
  double low, high;
  double total = 0, above = 0, at_high = 0, at_low = 0;
  std::vector<WeightedValue> inside = {};

  /// Files a finite value, without counting it in `total`.
  void place(double value, double weight) {
    if (value > high) {
      above += weight;
    } else if (value == high) {
      at_high += weight;
    } else if (value > low) {
      inside.push_back({value, weight});
    } else if (value == low) {
      at_low += weight;
    }
  }
  void merge(const Tally& other);
};

/// Groups of points that no other point can tell apart.
struct Copies {
  /// For each point, the lowest index in its group.
  std::vector<Index> first;
  /// For each point, its largest similarity to any other, which is also that to its copies. Among
  /// points with coordinates it is 0.
  std::vector<double> similarity;
};

/// The similarities s(i, k) among `size()` points, stored or computed on demand. -inf forbids a
/// link. A source borrows the arrays that it was made from, and never writes to them.
class Similarity {
 public:
  struct Traits {
    /// A search costs about as much as it finds, so lists can grow in small steps.
    bool indexed = false;
    /// The values are in memory already, so a copy would gain nothing.
    bool stored = false;
    /// Only the links are stored, and a row is always searched whole.
    bool sparse = false;
    /// A pair gives the same bits in whichever block it is asked for.
    bool repeatable = true;
    /// No similarity is below this. It is worth stating where many pairs tie there.
    double least = -kInfinity;
  };

  /// A row as the caller stored it; at most one pointer is set.
  struct StoredRow {
    const double* doubles = nullptr;
    const float* floats = nullptr;
  };

  /// Row-major coordinates, where s(i, k) is `-slope` times a squared distance in few dimensions.
  struct Coordinates {
    const double* values = nullptr;
    int dimensions = 0;
    double slope = 0;
  };

  virtual ~Similarity() = default;
  Index size() const { return size_; }
  Traits traits() const { return traits_; }
  Coordinates coordinates() const { return coordinates_; }
  std::vector<double> diagonal(Runtime& runtime) const;

  /// Fills a row-major `rows.size()` by `columns.size()` array.
  virtual void block(Indices rows, Indices columns, double* out) const = 0;

  /// The same similarities among these distinct points, renumbered in this order.
  virtual std::shared_ptr<Similarity> select(Indices points) const = 0;

  // The rest has defaults in terms of block(), which a source overrides where it can do better.

  /// The blocks along the diagonal of `rows` by `columns`, `side` wide, one after another.
  virtual void diagonal_blocks(Indices rows, Indices columns, std::size_t side, double* out) const;

  /// Ignores a matrix's diagonal. By default every point stands alone, and has its diagonal.
  virtual Copies copies(Runtime& runtime) const;

  virtual Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const;

  /// For each member k, the sum of w(i) * s(i, k) over the other members, which come in rising
  /// order. A member that is sure to fall short of the best sum, once its `bonus` is added to each,
  /// may be given -inf. `weights` has a value for every point.
  virtual void column_sums(Indices members, Span<double> weights, Span<double> bonus, double* out,
                           Runtime& runtime) const;

  virtual StoredRow stored_row(Index /*row*/) const { return {}; }

 protected:
  explicit Similarity(std::size_t size) : size_(static_cast<Index>(size)) {}

  Traits traits_;
  Coordinates coordinates_;

 private:
  Index size_;
};

using SimilarityPtr = std::shared_ptr<Similarity>;

/// A two-dimensional array. Strides count elements, and may be negative.
template <class T>
struct MatrixView {
  const T* data;
  std::int64_t rows, columns;
  std::int64_t row_stride = columns, column_stride = 1;
};

/// Compressed sparse rows, with each row's columns in rising order.
struct SparseView {
  std::int64_t rows, columns;
  Span<std::int64_t> offsets;
  Indices indices;
  Span<double> values;
};

enum class Metric {
  euclidean,
  manhattan,
  /// One minus the cosine. Rows without a direction are at distance 0 from each other, and 1 from
  /// the rest.
  cosine,
  /// The same, once each row's mean is taken off.
  correlation,
  /// Kilometres over the Earth, for unit vectors from its centre.
  great_circle,
};

/// s(i, k) = -distance(i, k)^power, in double precision. T is float or double, and each row is
/// contiguous. Cosine and correlation work on a copy, which counts against the memory limit.
template <class T>
SimilarityPtr from_points(MatrixView<T> points, Runtime& runtime, Metric metric = Metric::euclidean,
                          double power = 2);

/// How to read the entries of a matrix.
struct MatrixForm {
  enum Triangle { whole, lower, upper };

  /// If positive, the entries are distances, and s = -entry^distance_power. +inf forbids a link.
  /// Down to -1e-5 a negative entry is taken for rounding, and below that it is an error.
  double distance_power = 0;
  /// One triangle, with the diagonal, stands for a symmetric matrix. The other is never read.
  Triangle triangle = whole;
};

/// A square matrix of float or double, symmetric or not, read in place.
template <class T>
SimilarityPtr from_matrix(MatrixView<T> matrix, Runtime& runtime, MatrixForm form = {});

/// The entries above a symmetric matrix's diagonal of zeros, row after row as from SciPy's `pdist`,
/// read in place. `distance_power` is as in MatrixForm.
template <class T>
SimilarityPtr from_condensed(Span<T> entries, Runtime& runtime, double distance_power);

/// A square sparse matrix: an absent entry forbids the link. `distance_power` is as in MatrixForm.
SimilarityPtr from_graph(SparseView graph, double distance_power = 0);

using BlockFunction = std::function<void(Indices rows, Indices columns, double* out)>;

/// Similarities that `function` computes a block at a time, on any of the runtime's threads.
/// `first_equal` may give, for each point, the lowest index of an item that equals it.
SimilarityPtr from_function(Index size, BlockFunction function,
                            std::vector<Index> first_equal = {});

}  // namespace affinityprop
