#include "similarity/points.hpp"

#include "similarity/direction.hpp"
#include "similarity/screen.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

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

/// A copy of the points on the unit sphere.
struct Directions {
  template <class T>
  Directions(const MatrixView<T>& points, bool centred, Runtime& runtime)
      : memory(runtime, "its normalised copy of the points", kSourceAdvice) {
    const std::int64_t dimensions = points.columns, pitch = dimensions + 1;
    memory.add(static_cast<double>(points.rows) * pitch * sizeof(double));
    values.reset(new double[points.rows * pitch]);
    std::atomic<bool> needs_spare_axis{false};
    runtime.parallel_ranges(points.rows, 512, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t i = first; i < last; ++i) {
        double* const row = &values[i * pitch];
        std::copy_n(points.data + i * points.row_stride, dimensions, row);
        const std::optional<double> mean = normalize(row, dimensions, 0, centred);
        for (std::int64_t d = 0; mean && centred && d < dimensions; ++d) row[d] -= *mean;
        row[dimensions] = !mean;
        if (!mean) needs_spare_axis = true;
      }
    });
    view = {values.get(), points.rows, dimensions + needs_spare_axis, pitch};
  }

  Reservation memory;
  std::unique_ptr<double[]> values;
  MatrixView<double> view = {nullptr, 0, 0};
};

}  // namespace

Points::Points(Data data, std::vector<Index> places)
    : Similarity(places.size()), data_(std::move(data)), places_(std::move(places)) {
  // A tree prunes well once there are several points for each of its 2^d orthants, twice over. From
  // 8 dimensions on, the distance kernel sums in another order than a tree does.
  const std::size_t d = dimensions();
  traits_.indexed = size() >= kFew && (d <= 4 || (d < 8 && size() >> 2 * d >= 16));
  if (!traits_.indexed) return;
  table_.resize(size() * d);
  for (Index i = 0; i < size(); ++i) read(i, &table_[i * d]);
  if (distance().linear() && !distance().manhattan()) coordinates_ = table();
}

Points::~Points() = default;

void Points::read(Index i, double* out) const {
  with_point(i, [&](const auto* point) { std::copy_n(point, dimensions(), out); });
}

const Screen& Points::screen(Runtime& runtime) const {
  const std::lock_guard<std::mutex> lock(screen_mutex_);
  if (!screen_) screen_ = std::make_unique<Screen>(*this, runtime);
  return *screen_;
}

void Points::grouped_block(Indices rows, Indices columns, double* out) const {
  constexpr std::size_t kValuesInCache = 1 << 14;
  const std::size_t d = dimensions();
  const std::size_t group_count = std::min(kValuesInCache / d, columns.size() - 1) / kGroupRows + 1;
  const std::size_t width = group_count * kGroupRows;
  std::vector<Lanes> groups(group_count * d);
  std::vector<double> point(d), values(width);
  for (std::size_t first = 0; first < columns.size(); first += width) {
    const Indices part = columns.slice(first, width);
    for (std::size_t j = 0; j < part.size(); ++j) {
      read(part[j], point.data());
      for (std::size_t axis = 0; axis < d; ++axis) {
        groups[j / kGroupRows * d + axis].lane[j % kGroupRows] = point[axis];
      }
    }
    for (std::size_t j = 0; j < rows.size(); ++j) {
      read(rows[j], point.data());
      similarity_kernels().grouped_distances(point.data(), groups[0].lane, dimensions(),
                                             static_cast<Index>(part.size()),
                                             distance().manhattan(), values.data());
      std::copy_n(values.data(), part.size(), out + j * columns.size() + first);
    }
  }
}

void Points::block(Indices rows, Indices columns, double* out) const {
  const auto fill = [&](const auto& view) {
    const auto distances = row_kernels(view.data).distances;
    for (std::size_t j = 0; j < rows.size(); ++j) {
      distances(view.data + places_[rows[j]] * view.row_stride, view.data, view.row_stride,
                dimensions(), places_.data(), columns.data(), static_cast<Index>(columns.size()),
                distance().manhattan(), out + j * columns.size());
    }
  };
  if (rows.size() >= 4 * kGroupRows && columns.size() >= kGroupRows / 2) {
    grouped_block(rows, columns, out);
  } else {
    std::visit(fill, data_.view);
  }
  distance().to_similarities(out, rows.size() * columns.size());
}

SimilarityPtr Points::select(Indices points) const {
  return std::make_shared<Points>(data_, take(places_, points));
}

Copies Points::copies(Runtime& runtime) const {
  std::vector<std::uint64_t> keys(size());
  runtime.parallel_ranges(size(), 1024, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      keys[i] = with_point(i, [&](const auto* point) {
        std::uint64_t key = 0;
        for (Index d = 0; d < dimensions(); ++d) key += scramble(bits_of(point[d]) + d);
        return key;
      });
    }
  });
  const auto same = [&](Index a, Index b) {
    return with_point(a, [&](const auto* x) {
      return with_point(b, [&](const auto* y) { return std::equal(x, x + dimensions(), y); });
    });
  };
  return {first_equal(keys, same), std::vector<double>(size())};
}

Tally Points::tally(Span<double> weights, double low, double high, Runtime& runtime) const {
  if (size() < kFew) return Similarity::tally(weights, low, high, runtime);
  return screen(runtime).tally(weights, low, high, runtime);
}

/// Sums of squared distances differ only by the distance to the centroid, which leaves one or two
/// members to sum exactly.
void Points::column_sums(Indices members, Span<double> weights, Span<double> bonus, double* out,
                         Runtime& runtime) const {
  if (!distance().linear() || distance().manhattan()) {
    return Similarity::column_sums(members, weights, bonus, out, runtime);
  }
  std::vector<double> origin(dimensions()), point(dimensions()), centroid(dimensions());
  std::vector<double> score(members.size());
  read(members[0], origin.data());
  double mass = 0, spread = 0, best = -kInfinity;
  for (Index i : members) {
    mass += weights[i];
    read(i, point.data());
    for (Index d = 0; d < dimensions(); ++d) centroid[d] += weights[i] * (point[d] - origin[d]);
  }
  for (double& coordinate : centroid) coordinate /= mass;
  for (std::size_t j = 0; j < members.size(); ++j) {
    read(members[j], point.data());
    double square = 0;
    for (Index d = 0; d < dimensions(); ++d) {
      const double difference = (point[d] - origin[d]) - centroid[d];
      square += difference * difference;
    }
    spread = std::max(spread, mass * square);
    best = std::max(best, score[j] = bonus[j] - distance().slope() * mass * square);
  }
  const double cutoff = best - 1e-9 * (spread + std::abs(best));
  // The best member answers for its copies, whose sums are the same.
  const std::size_t top = std::max_element(score.begin(), score.end()) - score.begin();
  std::vector<std::size_t> copies;
  read(members[top], origin.data());
  for (std::size_t j = 0; j < members.size(); ++j) {
    const bool is_close = score[j] >= cutoff;
    if (is_close) read(members[j], point.data());
    const bool is_copy = is_close && j != top && point == origin;
    if (is_copy) copies.push_back(j);
    score[j] = is_close && !is_copy ? bonus[j] : -kInfinity;
  }
  Similarity::column_sums(members, weights, score, out, runtime);
  for (std::size_t j : copies) out[j] = out[top];
}

template <class T>
SimilarityPtr from_points(MatrixView<T> points, Runtime& runtime, Metric metric, double power) {
  const Index n = checked_size(points.rows);
  require(points.columns > 0, "data is empty: its points have no features");
  require(points.columns < (1 << 30), "data has more than 2^30 features");
  require(points.data != nullptr, "data must not be null");
  require(points.column_stride == 1 || points.columns == 1, "data must have contiguous rows");
  Points::Data data = {points, static_cast<Index>(points.columns), Distance(metric, power),
                       checked_range(points, runtime), nullptr};
  if (data.distance.angular()) {
    const auto copy = std::make_shared<Directions>(points, metric == Metric::correlation, runtime);
    data = {copy->view, static_cast<Index>(copy->view.columns), data.distance,
            checked_range(copy->view, runtime), copy};
  }
  data.distance.require_representable(data.widest_range, data.dimensions);
  return std::make_shared<Points>(std::move(data), index_range(0, n));
}

template SimilarityPtr from_points(MatrixView<float>, Runtime&, Metric, double);
template SimilarityPtr from_points(MatrixView<double>, Runtime&, Metric, double);

}  // namespace affinityprop
