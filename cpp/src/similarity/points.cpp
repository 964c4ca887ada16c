// Similarities computed on demand from dense coordinates.

#include <mutex>

#include "search/kd_tree.hpp"
#include "search/pivot_order.hpp"
#include "search/screen.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

/// Below this many points, building an index or a screen costs more than it saves.
constexpr Index kFewPoints = 48;

template <class T>
class Points final : public Similarity {
 public:
  Points(MatrixView<T> view, Distance distance, double widest_range, std::vector<Index> places)
      : view_(view),
        dimensions_(static_cast<Index>(view.columns)),
        distance_(distance),
        widest_range_(widest_range),
        places_(std::move(places)) {
    // A tree prunes well once there are several points for each of its 2^d orthants, twice over.
    const bool low = dimensions_ <= 4 ||
                     (dimensions_ <= KdTree::kMostDimensions && size() >> 2 * dimensions_ >= 16);
    if (!low || size() < kFewPoints) return;
    tree_coordinates_.resize(places_.size() * dimensions_);
    for (Index i = 0; i < size(); ++i) {
      std::copy_n(point(i), dimensions_, tree_coordinates_.data() + std::size_t(i) * dimensions_);
    }
  }

  Index size() const override { return static_cast<Index>(places_.size()); }

  Traits traits() const override {
    Traits traits;
    traits.indexed = !tree_coordinates_.empty();
    return traits;
  }

  void block(Indices rows, Indices columns, double* out) const override {
    const Distance distance = distance_;
    const auto distances = similarity_kernels().rows.of<T>().distances;
    for (Index i : rows) {
      distances(point(i), view_.data, view_.row_stride, dimensions_, places_.data(), columns.data(),
                static_cast<Index>(columns.size()), distance.manhattan(), out);
      for (double* const end = out + columns.size(); out != end; ++out) {
        *out = distance.similarity(*out);
      }
    }
  }

  SimilarityPtr select(Indices points) const override {
    return std::make_shared<Points>(view_, distance_, widest_range_, take(places_, points));
  }

  std::unique_ptr<Search> search(Indices columns, Runtime& runtime) const override {
    if (size() < kFewPoints) return Similarity::search(columns, runtime);
    if (!traits().indexed) return screen(runtime).search(columns, runtime);
    return std::make_unique<KdTree>(tree_coordinates_, dimensions_, distance_, columns, runtime);
  }

  std::vector<Index> locality_order(Runtime& runtime) const override {
    const std::vector<Index> points = index_range(0, size());
    if (!traits().indexed) return pivot_order(*this, runtime);
    return KdTree(tree_coordinates_, dimensions_, distance_, points, runtime).order();
  }

  Coordinates coordinates() const override {
    if (!traits().indexed || !distance_.linear() || distance_.manhattan()) return {};
    return {tree_coordinates_.data(), dimensions_, distance_.slope()};
  }

  std::vector<double> diagonal(Runtime&) const override { return std::vector<double>(size()); }

  Copies copies(Runtime& runtime) const override {
    std::vector<std::uint64_t> keys(size());
    runtime.parallel_ranges(size(), 1024, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        std::uint64_t key = 0;
        for (Index d = 0; d < dimensions_; ++d) key += scramble(bits_of(point(i)[d]) + d);
        keys[i] = key;
      }
    });
    const auto same = [&](Index a, Index b) {
      return std::equal(point(a), point(a) + dimensions_, point(b));
    };
    return {first_equal(keys, same), diagonal(runtime)};
  }

  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override {
    if (size() < kFewPoints) return Similarity::tally(weights, low, high, runtime);
    return screen(runtime).tally(weights, low, high, runtime);
  }

  /// Sums of squared distances differ only by the distance to the centroid, which leaves one or two
  /// members to sum exactly.
  void column_sums(Indices members, Span<double> weights, Span<double> bonus, double* out,
                   Runtime& runtime) const override {
    if (!distance_.linear() || distance_.manhattan()) {
      return Similarity::column_sums(members, weights, bonus, out, runtime);
    }
    const T* const origin = point(members[0]);
    std::vector<double> centroid(dimensions_), score(members.size());
    double mass = 0, spread = 0, best = -kInfinity;
    for (Index i : members) {
      mass += weights[i];
      for (Index d = 0; d < dimensions_; ++d) {
        centroid[d] += weights[i] * (double{point(i)[d]} - origin[d]);
      }
    }
    for (double& coordinate : centroid) coordinate /= mass;
    for (std::size_t j = 0; j < members.size(); ++j) {
      double square = 0;
      for (Index d = 0; d < dimensions_; ++d) {
        const double difference = (double{point(members[j])[d]} - origin[d]) - centroid[d];
        square += difference * difference;
      }
      spread = std::max(spread, mass * square);
      best = std::max(best, score[j] = bonus[j] - distance_.slope() * mass * square);
    }
    const double cutoff = best - 1e-9 * (spread + std::abs(best));
    for (std::size_t j = 0; j < members.size(); ++j) {
      score[j] = score[j] >= cutoff ? bonus[j] : -kInfinity;
    }
    Similarity::column_sums(members, weights, score, out, runtime);
  }

 private:
  const T* point(Index i) const { return view_.data + places_[i] * view_.row_stride; }

  const Screen& screen(Runtime& runtime) const {
    const std::lock_guard<std::mutex> lock(screen_mutex_);
    const auto read = [&](Index i, double* out) { std::copy_n(point(i), dimensions_, out); };
    if (!screen_) {
      screen_ =
          std::make_unique<Screen>(*this, dimensions_, distance_, widest_range_, read, runtime);
    }
    return *screen_;
  }

  MatrixView<T> view_;
  Index dimensions_;
  Distance distance_;
  double widest_range_;
  std::vector<Index> places_;
  std::vector<double> tree_coordinates_;
  mutable std::mutex screen_mutex_;
  mutable std::unique_ptr<Screen> screen_;
};

/// The largest difference of any coordinate from the first point's. Rejects NaN and infinity.
template <class T>
double checked_range(const MatrixView<T>& points, Runtime& runtime) {
  constexpr std::size_t kGrain = 1024;
  std::vector<double> ranges(points.rows / kGrain + 1);
  runtime.parallel_ranges(points.rows, kGrain, [&](std::int64_t first, std::int64_t last) {
    std::vector<double> widest(points.columns), poison(points.columns);
    for (std::int64_t i = first; i < last; ++i) {
      const T* const row = points.data + i * points.row_stride;
      for (std::int64_t d = 0; d < points.columns; ++d) {
        widest[d] = std::max(widest[d], std::abs(double{row[d]} - points.data[d]));
        poison[d] += row[d] * 0.0;
      }
    }
    ranges[first / kGrain] = *std::max_element(widest.begin(), widest.end()) +
                             std::accumulate(poison.begin(), poison.end(), 0.0);
  });
  const auto poisoned = std::find_if(ranges.begin(), ranges.end(), [](double x) { return x != x; });
  if (poisoned == ranges.end()) return *std::max_element(ranges.begin(), ranges.end());
  for (std::int64_t i = (poisoned - ranges.begin()) * kGrain;; ++i) {
    for (std::int64_t d = 0; d < points.columns; ++d) {
      const double value = points.data[i * points.row_stride + d];
      if (!std::isfinite(value)) throw bad_coordinate(value, i, d);
    }
  }
}

}  // namespace

template <class T>
SimilarityPtr from_points(MatrixView<T> points, Runtime& runtime, Metric metric, double power) {
  const Index n = checked_size(points.rows);
  require(points.columns > 0, "data is empty: its points have no features");
  require(points.columns < (1 << 30), "data has more than 2^30 features");
  require(points.data != nullptr, "data must not be null");
  require(points.column_stride == 1 || points.columns == 1, "data must have contiguous rows");
  const Distance distance(metric, power);
  const double range = checked_range(points, runtime);
  distance.require_representable(range, static_cast<double>(points.columns));
  return std::make_shared<Points<T>>(points, distance, range, index_range(0, n));
}

template SimilarityPtr from_points(MatrixView<float>, Runtime&, Metric, double);
template SimilarityPtr from_points(MatrixView<double>, Runtime&, Metric, double);

}  // namespace affinityprop
