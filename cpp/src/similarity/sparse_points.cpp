// Similarities computed on demand from sparse features. Two points are as far apart as their sizes
// add up to, less their overlap, and an inverted index finds the overlaps.

#include "affinityprop/sparse_points.hpp"

#include "search/scan_search.hpp"
#include "similarity/distance.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

struct Entry {
  Index feature;
  /// The point's position among those in an index.
  Index position;
  double value;
};

/// A point is its entries, zero elsewhere, with `mean` taken off every feature.
struct Point {
  std::int64_t first, last;
  double mean = 0;
  /// Its separation from the origin.
  double size = 0;
  /// Below the sum of two points' limits, subtracting their overlap cancels too many digits.
  double limit = 0;
};

struct Table {
  std::vector<Entry> entries;
  double dimensions;
  bool unit;

  Span<Entry> of(const Point& point) const {
    return {entries.data() + point.first, static_cast<std::size_t>(point.last - point.first)};
  }
};

/// The entries of some points, in buckets by feature. A bucket may mix several features.
class InvertedIndex {
 public:
  void build(const Table& table, Span<Point> points) {
    std::size_t count = 0;
    for (const Point& point : points) count += point.last - point.first;
    for (shift_ = 31; shift_ > 8 && (std::size_t{1} << (32 - shift_)) < count / 2;) --shift_;
    starts_.assign((std::size_t{1} << (32 - shift_)) + 2, 0);
    for (const Point& point : points) {
      for (const Entry& entry : table.of(point)) ++starts_[bucket(entry.feature) + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.resize(count);
    for (Index j = 0; j < static_cast<Index>(points.size()); ++j) {
      for (const Entry& entry : table.of(points[j])) {
        entries_[starts_[bucket(entry.feature) + 1]++] = {entry.feature, j, entry.value};
      }
    }
  }

  /// Terms are added in the order of the features, so a pair's sum is the same in any block.
  template <class Term>
  void add_overlaps(Span<Entry> row, double* sums, Term term) const {
    for (const Entry own : row) {
      const std::uint32_t* const range = &starts_[bucket(own.feature)];
      for (const Entry& other : Span<Entry>(entries_.data() + range[0], range[1] - range[0])) {
        sums[other.position] += term(own.value, other.value) * (other.feature == own.feature);
      }
    }
  }

 private:
  std::uint32_t bucket(Index feature) const {
    return static_cast<std::uint32_t>(feature) * 0x9e3779b1u >> shift_;
  }

  int shift_ = 31;
  std::vector<std::uint32_t> starts_;
  std::vector<Entry> entries_;
};

class SparsePoints final : public Similarity {
 public:
  SparsePoints(std::shared_ptr<const Table> table, Distance distance, std::vector<Point> points)
      : table_(std::move(table)), distance_(distance), points_(std::move(points)) {}

  Index size() const override { return static_cast<Index>(points_.size()); }

  Traits traits() const override {
    Traits traits;
    return traits;
  }

  void block(Indices rows, Indices columns, double* out) const override {
    constexpr std::int64_t kTileEntries = 1 << 15;
    InvertedIndex index;
    std::vector<Point> tile;
    for (std::size_t first = 0; first < columns.size(); first += tile.size()) {
      tile.clear();
      for (std::int64_t room = kTileEntries; room > 0 && first + tile.size() < columns.size();) {
        tile.push_back(points_[columns[first + tile.size()]]);
        room -= tile.back().last - tile.back().first + 16;
      }
      index.build(*table_, tile);
      for (std::size_t j = 0; j < rows.size(); ++j) {
        fill(points_[rows[j]], tile, index, out + j * columns.size() + first);
      }
    }
  }

  SimilarityPtr select(Indices points) const override {
    return std::make_shared<SparsePoints>(table_, distance_, take(points_, points));
  }

  std::vector<double> diagonal(Runtime&) const override { return std::vector<double>(size()); }

  Copies copies(Runtime& runtime) const override {
    std::vector<std::uint64_t> keys(size());
    runtime.parallel_ranges(size(), 1024, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        for (const Entry& entry : table_->of(points_[i])) {
          keys[i] += Digests::term(entry.feature, entry.value);
        }
      }
    });
    const auto same = [&](Index a, Index b) { return separation(points_[a], points_[b]) == 0; };
    return {first_equal(keys, same), diagonal(runtime)};
  }

  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override {
    return tally_blocks(*this, /*symmetric=*/true, weights, low, high, runtime);
  }

 private:
  void fill(const Point row, Span<Point> tile, const InvertedIndex& index, double* out) const {
    std::fill_n(out, tile.size(), 0.0);
    const Distance distance = distance_;
    if (distance.manhattan()) {
      index.add_overlaps(table_->of(row), out, [](double a, double b) {
        return 0.5 * (std::abs(a) + std::abs(b) - std::abs(a - b));
      });
    } else {
      index.add_overlaps(table_->of(row), out, std::multiplies<>());
    }
    const double dimensions = table_->dimensions;
    for (const Point& column : tile) {
      double gap = row.size + column.size - 2 * (*out - dimensions * (row.mean * column.mean));
      if (gap < row.limit + column.limit) gap = separation(row, column);
      *out++ = distance.similarity(gap);
    }
  }

  /// Feature by feature: slower, but free of cancellation.
  double separation(const Point& a, const Point& b) const {
    const Span<Entry> left = table_->of(a), right = table_->of(b);
    if (table_->unit && left.empty() != right.empty()) return 2;
    const Entry *x = left.begin(), *y = right.begin();
    const double shift = a.mean - b.mean;
    double sum = 0, untouched = table_->dimensions;
    for (; x != left.end() || y != right.end(); --untouched) {
      const bool in_a = y == right.end() || (x != left.end() && x->feature <= y->feature);
      const bool in_b = x == left.end() || (y != right.end() && y->feature <= x->feature);
      const double difference = (in_a ? x++->value : 0) - (in_b ? y++->value : 0) - shift;
      sum += distance_.manhattan() ? std::abs(difference) : difference * difference;
    }
    return sum + untouched * (shift * shift);
  }

  std::shared_ptr<const Table> table_;
  Distance distance_;
  std::vector<Point> points_;
};

/// Scales the newest point to unit length, or empties it if it has no direction.
void normalize(Table& table, Point& point, bool centred) {
  const auto first = table.entries.begin() + point.first, last = table.entries.end();
  const double absent = table.dimensions - static_cast<double>(last - first);
  const auto is_level = [&](const Entry& entry) { return entry.value == first->value; };
  if (first == last || (centred && absent == 0 && std::all_of(first, last, is_level))) {
    table.entries.resize(point.last = point.first);
    return;
  }
  // Dividing by the largest value first avoids overflow, and makes parallel rows equal.
  double largest = 0, sum = 0;
  for (auto x = first; x != last; ++x) largest = std::max(largest, std::abs(x->value));
  for (auto x = first; x != last; ++x) sum += x->value /= largest;
  const double mean = centred ? sum / table.dimensions : 0;
  double squares = absent * mean * mean;
  for (auto x = first; x != last; ++x) squares += (x->value - mean) * (x->value - mean);
  const double length = std::sqrt(squares);
  for (auto x = first; x != last; ++x) x->value /= length;
  point.mean = mean / length;
}

}  // namespace

SimilarityPtr from_sparse_points(SparseView points, Metric metric, double power, bool centred) {
  require(metric != Metric::great_circle, "metric must not be great_circle for sparse points");
  require(!centred || metric == Metric::cosine, "centred needs the cosine metric");
  require(points.columns > 0, "data is empty: its points have no features");
  require(points.columns <= std::numeric_limits<Index>::max(), "data has more than 2^31 features");
  check_structure(points);
  const Distance distance(metric, power);
  const auto table = std::make_shared<Table>(
      Table{{}, static_cast<double>(points.columns), metric == Metric::cosine});
  std::vector<Entry>& entries = table->entries;
  entries.reserve(points.offsets[points.rows]);
  std::vector<Point> rows(points.rows);
  double largest = 0;
  for (std::int64_t i = 0; i < points.rows; ++i) {
    Point& point = rows[i];
    point.first = static_cast<std::int64_t>(entries.size());
    for (std::int64_t j = points.offsets[i]; j < points.offsets[i + 1]; ++j) {
      const double value = points.values[j];
      if (!std::isfinite(value)) throw bad_coordinate(value, i, points.indices[j]);
      if (value != 0) entries.push_back({points.indices[j], 0, value});
    }
    point.last = static_cast<std::int64_t>(entries.size());
    if (table->unit) normalize(*table, point, centred);
    double size = 0;
    for (const Entry& entry : table->of(point)) {
      size += distance.manhattan() ? std::abs(entry.value) : entry.value * entry.value;
      largest = std::max(largest, std::abs(entry.value));
    }
    point.size = table->unit ? 1 : size;
    point.limit = table->unit && size == 0 ? kInfinity : size / 1024;
  }
  distance.require_representable(table->unit ? 1 : largest, table->unit ? 1 : table->dimensions);
  return std::make_shared<SparsePoints>(table, distance, std::move(rows));
}

}  // namespace affinityprop
