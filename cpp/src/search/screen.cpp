#include "search/screen.hpp"

#include <array>
#include <cfloat>

#include "search/scan_search.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kLanes = 64, kTileColumns = 96;
constexpr float kFar = std::numeric_limits<float>::infinity();

/// The median of a few points, axis by axis: unlike the mean, an outlier cannot drag it away.
std::vector<double> centre_of(Index n, std::size_t dimensions,
                              const std::function<void(Index, double*)>& read) {
  const std::size_t count = std::min<Index>(n, 31);
  std::vector<double> sample(count * dimensions), centre(dimensions), axis(count);
  for (std::size_t j = 0; j < count; ++j) {
    read(static_cast<Index>(j * n / count), &sample[j * dimensions]);
  }
  for (std::size_t d = 0; d < dimensions; ++d) {
    for (std::size_t j = 0; j < count; ++j) axis[j] = sample[j * dimensions + d];
    std::nth_element(axis.begin(), axis.begin() + count / 2, axis.end());
    centre[d] = axis[count / 2];
  }
  return centre;
}

}  // namespace

Screen::Screen(const Similarity& exact, Index dimensions, Distance distance, double widest_range,
               const std::function<void(Index, double*)>& read, Runtime& runtime)
    : exact_(exact),
      dimensions_(dimensions),
      distance_(distance),
      coordinates_(new float[static_cast<std::size_t>(exact.size()) * dimensions]),
      bias_(exact.size()),
      slack_(exact.size()) {
  const std::vector<double> centre = centre_of(exact.size(), dimensions, read);
  const double scale = widest_range > 0 ? std::ldexp(1, 16 - std::ilogb(widest_range)) : 1;
  const bool manhattan = distance.manhattan();
  unit_ = manhattan ? scale : scale * scale;
  // A pair's error is at most this share of the two norms: each of the d additions rounds a sum of
  // up to twice the norms, and the rest covers the coordinates' own rounding.
  const double error = (2.0 * dimensions + 32) * 0x1.04p-24, underflow = 1e-30;
  runtime.parallel_ranges(exact.size(), 512, [&](Index first, Index last) {
    std::vector<double> point(dimensions);
    for (Index i = first; i < last; ++i) {
      read(i, point.data());
      float* const copy = &coordinates_[static_cast<std::size_t>(i) * dimensions];
      double norm = 0;
      for (Index d = 0; d < dimensions; ++d) {
        const double value = (point[d] - centre[d]) * scale;
        copy[d] = static_cast<float>(value);
        norm += manhattan ? std::abs(value) : value * value;
      }
      const double margin = error * norm + underflow;
      bias_[i] = static_cast<float>((manhattan ? 0 : norm) - margin);
      slack_[i] = static_cast<float>(2 * margin);
    }
  });
}

float Screen::scaled(double separation, double direction) const {
  const double value = std::clamp(separation * unit_, -1e30, 1e30);
  return static_cast<float>(value + direction * (0x1p-20 * std::abs(value) + 1e-30));
}

/// Up to kLanes rows, laid out for the tile kernels.
class Batch {
 public:
  explicit Batch(const Screen& screen)
      : screen_(screen), packed_(new Line[(screen.dimensions_ + 1) * kLanes / 16]) {}

  void load(Indices rows) {
    lanes_ = rows.size() > 32 ? 64 : rows.size() > 16 ? 32 : 16;
    const std::size_t dimensions = screen_.dimensions_;
    const float factor = screen_.distance_.manhattan() ? 1 : -2;
    float* const packed = reinterpret_cast<float*>(packed_.get());
    const std::size_t lanes = lanes_;
    const float* points[kLanes];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const Index row = rows[std::min(lane, rows.size() - 1)];
      points[lane] = &screen_.coordinates_[row * dimensions];
      packed[dimensions * lanes + lane] = lane < rows.size() ? screen_.bias_[row] : kFar;
    }
    // A cache line of lanes at a time, so that each line is written once.
    for (std::size_t first = 0; first < lanes; first += 16) {
      for (std::size_t d = 0; d < dimensions; ++d) {
        Line line;
        for (int lane = 0; lane < 16; ++lane) line.values[lane] = factor * points[first + lane][d];
        packed_[(d * lanes + first) / 16] = line;
      }
    }
  }

  /// Takes at most kTileColumns.
  Tile bound(Indices columns) {
    const Tile tile = {bounds_, lanes_, columns.data(), static_cast<std::int32_t>(columns.size())};
    const ScreenedPoints points = {screen_.coordinates_.get(), screen_.bias_.data(),
                                   screen_.slack_.data(), screen_.dimensions_,
                                   screen_.distance_.manhattan()};
    similarity_kernels().screen(points, reinterpret_cast<float*>(packed_.get()), tile);
    return tile;
  }

  std::int32_t lanes() const { return lanes_; }

  Index found[kLanes * kTileColumns + kFoundPadding];
  /// For each lane, the columns whose exact similarity is needed.
  std::array<std::vector<Index>, kLanes> suspects;

 private:
  struct alignas(64) Line {
    float values[16];
  };

  const Screen& screen_;
  std::unique_ptr<Line[]> packed_;
  std::int32_t lanes_ = 0;
  alignas(64) float bounds_[kLanes * kTileColumns];
};

class ScreenSearch final : public ScanSearch {
 public:
  ScreenSearch(const Screen& screen, Indices columns, Runtime& runtime)
      : ScanSearch(screen.exact_, columns, runtime), screen_(screen) {}

  void within(Span<Query> queries, const HitSink& sink) const override {
    // One tile of columns costs less than putting the queries in order.
    const bool is_short = columns_.all().size() <= kTileColumns;
    const std::vector<Index> order =
        is_short ? index_range(0, queries.size()) : order_by_bar(queries);
    Batch batch(screen_);
    std::vector<Query> group;
    std::vector<Index> storage;
    std::vector<double> values;
    std::vector<Hit> hits;
    for (std::size_t first = 0; first < order.size(); first += kLanes) {
      group.clear();
      for (Index position : Indices(order).slice(first, kLanes)) group.push_back(queries[position]);
      double bar = kInfinity;
      for (const Query& query : group) bar = std::min(bar, offset_bar(query));
      find_suspects(group, columns_.above(bar, storage), batch);
      for (std::size_t lane = 0; lane < group.size(); ++lane) {
        std::vector<Index>& suspects = batch.suspects[lane];
        hits.clear();
        if (!suspects.empty()) {
          values.resize(suspects.size());
          similarity_.block({&group[lane].row, 1}, suspects, values.data());
          keep_hits(group[lane], suspects, values.data(), hits);
          suspects.clear();
        }
        sink(order[first + lane], hits);
      }
    }
  }

  void levels(Indices rows, int rank, int stride, double* out) const override {
    const std::vector<Index> sample = columns_.sample(stride);
    Batch batch(screen_);
    std::vector<float> smallest;
    for (std::size_t first = 0; first < rows.size(); first += kLanes) {
      const Indices group = rows.slice(first, kLanes);
      batch.load(group);
      smallest.assign(static_cast<std::size_t>(rank) * batch.lanes(), FLT_MAX);
      for (std::size_t start = 0; start < sample.size(); start += kTileColumns) {
        if (start % (64 * kTileColumns) == 0) runtime_.checkpoint();
        similarity_kernels().keep_smallest(batch.bound(Indices(sample).slice(start, kTileColumns)),
                                           screen_.slack_.data(), rank, smallest.data());
      }
      for (std::size_t lane = 0; lane < group.size(); ++lane) {
        const double bound = smallest[(rank - 1) * batch.lanes() + lane];
        const double separation = std::max(0.0, bound + screen_.slack_[group[lane]]);
        *out++ = bound == FLT_MAX
                     ? -kInfinity
                     : screen_.distance_.similarity(separation * (1 + 0x1p-20) / screen_.unit_);
      }
    }
  }

 private:
  void find_suspects(const std::vector<Query>& group, Indices columns, Batch& batch) const {
    if (columns.empty()) return;
    const Distance distance = screen_.distance_;
    const float* const slack = screen_.slack_.data();
    Index rows[kLanes];
    float reach[kLanes], known[kLanes];
    std::fill_n(reach, kLanes, -kFar);
    for (std::size_t lane = 0; lane < group.size(); ++lane) {
      rows[lane] = group[lane].row;
      known[lane] = screen_.scaled(distance.known_within(group[lane]), -1) - slack[rows[lane]];
    }
    batch.load({rows, group.size()});
    double largest_offset = kInfinity;
    for (std::size_t start = 0; start < columns.size(); start += kTileColumns) {
      if (start % (64 * kTileColumns) == 0) runtime_.checkpoint();
      const Indices part = columns.slice(start, kTileColumns);
      double offset = -kInfinity;
      for (Index k : part) offset = std::max(offset, columns_.offset(k));
      for (std::size_t lane = 0; offset != largest_offset && lane < group.size(); ++lane) {
        reach[lane] = screen_.scaled(distance.reach(group[lane], offset), 1);
      }
      largest_offset = offset;
      const Tile tile = batch.bound(part);
      for (Index place :
           Indices(batch.found, similarity_kernels().find_within(tile, reach, batch.found))) {
        const Index lane = place % 64, k = part[place / 64];
        const float lower = tile.bounds[place / 64 * tile.lanes + lane];
        if (lower + slack[k] < known[lane]) continue;
        const double own_offset = columns_.offset(k);
        if (own_offset != offset &&
            lower > distance.reach(group[lane], own_offset) * screen_.unit_) {
          continue;
        }
        batch.suspects[lane].push_back(k);
      }
    }
  }

  const Screen& screen_;
};

std::unique_ptr<Search> Screen::search(Indices columns, Runtime& runtime) const {
  return std::make_unique<ScreenSearch>(*this, columns, runtime);
}

Tally Screen::tally(Span<double> weights, double low, double high, Runtime& runtime) const {
  const std::vector<Index> points = index_range(0, exact_.size());
  const float near = scaled(distance_.known_within({0, 1, low, high}), -1);
  const float far = scaled(distance_.reach({0, 1, low, high}, 0), 1);
  // Distances are symmetric, so each pair is met once and counted twice.
  const auto count = [&](Index first, Index last, Tally& tally) {
    const Indices rows = Indices(points).slice(first, last - first);
    Batch batch(*this);
    batch.load(rows);
    float nearer_than[kLanes] = {};
    double nearer[kLanes] = {};
    for (Index i : rows) nearer_than[i - first] = near - slack_[i];
    std::vector<double> values;
    for (std::size_t start = first; start < points.size(); start += kTileColumns) {
      const Indices part = Indices(points).slice(start, kTileColumns);
      const Tile tile = batch.bound(part);
      for (Index k = part[0]; k < last; ++k) {
        std::fill(tile.bounds + (k - first) * (tile.lanes + 1),
                  tile.bounds + (k - first + 1) * tile.lanes, kFar);
      }
      const Index found = similarity_kernels().tally_tile(tile, slack_.data(), weights.data(),
                                                          nearer_than, far, nearer, batch.found);
      for (Index place : Indices(batch.found, found)) {
        batch.suspects[place % 64].push_back(part[place / 64]);
      }
      const bool last_tile = start + kTileColumns >= points.size();
      if (!last_tile && (start - first) / kTileColumns % 16 != 15) continue;
      runtime.checkpoint();
      for (const Index& i : rows) {
        std::vector<Index>& suspects = batch.suspects[i - first];
        values.resize(suspects.size());
        exact_.block({&i, 1}, suspects, values.data());
        for (std::size_t j = 0; j < values.size(); ++j) {
          tally.place(values[j], 2 * weights[i] * weights[suspects[j]]);
        }
        suspects.clear();
      }
    }
    for (Index i : rows) tally.above += 2 * weights[i] * nearer[i - first];
  };
  Tally tally = tally_rows(exact_.size(), kLanes, low, high, runtime, count);
  double before = 0;
  for (double weight : weights) {
    tally.total += 2 * weight * before;
    before += weight;
  }
  return tally;
}

}  // namespace affinityprop
