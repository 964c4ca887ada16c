#include "similarity/sparse_points.hpp"

#include "affinityprop/sparse_points.hpp"
#include "similarity/blocks.hpp"
#include "similarity/direction.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

using Entry = SparsePoints::Entry;
using Point = SparsePoints::Point;
using Table = SparsePoints::Table;

/// The entries of some points, in buckets by feature. A bucket may mix several features.
class Buckets {
 public:
  void build(Span<Point> points) {
    std::size_t count = 0;
    for (const Point& point : points) count += point.entries.size();
    for (shift_ = 31; shift_ > 8 && (std::size_t{1} << (32 - shift_)) < count / 2;) --shift_;
    starts_.assign((std::size_t{1} << (32 - shift_)) + 2, 0);
    for (const Point& point : points) {
      for (const Entry& entry : point.entries) ++starts_[bucket(entry.feature) + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.resize(count);
    for (Index j = 0; j < static_cast<Index>(points.size()); ++j) {
      for (const Entry& entry : points[j].entries) {
        entries_[starts_[bucket(entry.feature) + 1]++] = {entry.feature, j, entry.value};
      }
    }
  }

  /// Terms are added in the order of the features, so a pair's sum is the same in any block.
  template <bool manhattan>
  void add_overlaps(Span<Entry> row, double* sums) const {
    for (const Entry own : row) {
      const std::uint32_t* const range = &starts_[bucket(own.feature)];
      for (const Filed& other : Span<Filed>(entries_.data() + range[0], range[1] - range[0])) {
        sums[other.position] +=
            SparsePoints::term<manhattan>(own.value, other.value) * (other.feature == own.feature);
      }
    }
  }

 private:
  struct Filed {
    Index feature, position;
    double value;
  };

  std::uint32_t bucket(Index feature) const {
    return static_cast<std::uint32_t>(feature) * 0x9e3779b1u >> shift_;
  }

  int shift_ = 31;
  std::vector<std::uint32_t> starts_;
  std::vector<Filed> entries_;
};

/// Appends a row's nonzero entries to the table, which has room for them.
Point add_point(Table& table, const SparseView& rows, std::int64_t i, bool centred,
                std::vector<double>& values) {
  std::vector<Entry>& entries = table.entries;
  const std::size_t first = entries.size();
  values.clear();
  for (std::int64_t j = rows.offsets[i]; j < rows.offsets[i + 1]; ++j) {
    if (!std::isfinite(rows.values[j])) throw bad_coordinate(rows.values[j], i, rows.indices[j]);
    if (rows.values[j] == 0) continue;
    entries.push_back({rows.indices[j], 0, 0});
    values.push_back(rows.values[j]);
  }
  Point point;
  if (table.distance.angular()) {
    const double absent = table.dimensions - static_cast<double>(values.size());
    if (const auto mean = normalize(values.data(), values.size(), absent, centred)) {
      point.mean = *mean;
    } else {
      entries.resize(first);
      entries.push_back({static_cast<Index>(rows.columns), 0, 0});
      values = {1};
      point.is_void = true;
    }
  }
  for (std::size_t j = 0; j < values.size(); ++j) {
    entries[first + j].value = values[j];
    point.raw_size += table.distance.manhattan() ? std::abs(values[j]) : values[j] * values[j];
  }
  point.size = table.distance.angular() ? 1 : point.raw_size;
  point.entries = {entries.data() + first, values.size()};
  return point;
}

/// Closes the gaps between the features where most are unused, as hashed ones are.
void number_features(Table& table) {
  if (table.dimensions < std::min(2.0 * table.entries.size(), 2e9)) {
    table.features = static_cast<Index>(table.dimensions) + 1;
    return;
  }
  std::vector<Index> used;
  for (const Entry& entry : table.entries) used.push_back(entry.feature);
  std::sort(used.begin(), used.end());
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (Entry& entry : table.entries) {
    entry.feature = static_cast<Index>(std::lower_bound(used.begin(), used.end(), entry.feature) -
                                       used.begin());
  }
  table.features = static_cast<Index>(used.size());
}

void fill_in_rests(Table& table, Span<Point> points, Runtime& runtime) {
  std::vector<Index> counts(table.features);
  for (const Entry& entry : table.entries) ++counts[entry.feature];
  const bool manhattan = table.distance.manhattan();
  runtime.parallel_ranges(points.size(), 1024, [&](std::size_t first, std::size_t last) {
    std::vector<std::pair<Index, Entry*>> commonest;
    for (const Point& point : points.slice(first, last - first)) {
      commonest.clear();
      for (const Entry& entry : point.entries) {
        commonest.push_back(
            {-counts[entry.feature], &table.entries[&entry - table.entries.data()]});
      }
      std::sort(commonest.begin(), commonest.end());
      double sum = 0;
      for (const auto& [count, entry] : commonest) {
        const double value = entry->value * table.scale;
        sum += manhattan ? std::abs(value) : value * value;
        entry->rest =
            static_cast<float>((manhattan ? sum : std::sqrt(sum)) * (1 + 0x1p-20) + 1e-30);
      }
    }
  });
}

}  // namespace

Table::Table(Distance distance, double dimensions, Runtime& runtime)
    : distance(distance),
      dimensions(dimensions),
      memory(runtime, "its copy of the sparse points", kSourceAdvice) {}

void SparsePoints::block(Indices rows, Indices columns, double* out) const {
  constexpr std::int64_t kEntriesAtOnce = 1 << 15;
  Buckets buckets;
  std::vector<Point> some;
  for (std::size_t first = 0; first < columns.size(); first += some.size()) {
    some.clear();
    for (std::int64_t room = kEntriesAtOnce; room > 0 && first + some.size() < columns.size();) {
      some.push_back(points_[columns[first + some.size()]]);
      room -= static_cast<std::int64_t>(some.back().entries.size()) + 16;
    }
    buckets.build(some);
    for (std::size_t j = 0; j < rows.size(); ++j) {
      const Point row = points_[rows[j]];
      double* const values = out + j * columns.size() + first;
      std::fill_n(values, some.size(), 0.0);
      table_->distance.manhattan() ? buckets.add_overlaps<true>(row.entries, values)
                                   : buckets.add_overlaps<false>(row.entries, values);
      for (std::size_t k = 0; k < some.size(); ++k) values[k] = separation(row, some[k], values[k]);
      table_->distance.to_similarities(values, some.size());
    }
  }
}

SimilarityPtr SparsePoints::select(Indices points) const {
  return std::make_shared<SparsePoints>(table_, take(points_, points));
}

Copies SparsePoints::copies(Runtime& runtime) const {
  std::vector<std::uint64_t> keys(size());
  runtime.parallel_ranges(size(), 1024, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      for (const Entry& entry : points_[i].entries)
        keys[i] += Digests::term(entry.feature, entry.value);
    }
  });
  const auto same = [&](Index a, Index b) {
    return separation_by_features(points_[a], points_[b]) == 0;
  };
  return {first_equal(keys, same), std::vector<double>(size())};
}

Tally SparsePoints::tally(Span<double> weights, double low, double high, Runtime& runtime) const {
  return tally_blocks(*this, /*symmetric=*/true, weights, low, high, runtime);
}

/// Slower, but free of cancellation.
double SparsePoints::separation_by_features(const Point& a, const Point& b) const {
  if (a.is_void != b.is_void) return 2;
  const Span<Entry> left = a.entries, right = b.entries;
  const Entry *x = left.begin(), *y = right.begin();
  const double shift = a.mean - b.mean;
  double sum = 0, untouched = table_->dimensions;
  for (; x != left.end() || y != right.end(); --untouched) {
    const bool in_a = y == right.end() || (x != left.end() && x->feature <= y->feature);
    const bool in_b = x == left.end() || (y != right.end() && y->feature <= x->feature);
    const double difference = (in_a ? x++->value : 0) - (in_b ? y++->value : 0) - shift;
    sum += table_->distance.manhattan() ? std::abs(difference) : difference * difference;
  }
  return sum + untouched * (shift * shift);
}

SimilarityPtr from_sparse_points(SparseView points, Runtime& runtime, Metric metric, double power) {
  require(metric != Metric::great_circle, "metric must not be great_circle for sparse points");
  require(points.columns > 0, "data is empty: its points have no features");
  require(points.columns <= std::numeric_limits<Index>::max(), "data has more than 2^31 features");
  check_structure(points);
  const auto table = std::make_shared<Table>(Distance(metric, power),
                                             static_cast<double>(points.columns), runtime);
  const std::size_t room = points.offsets[points.rows] + points.rows;
  table->memory.add(static_cast<double>(room * sizeof(Entry) + points.rows * sizeof(Point)));
  table->entries.reserve(room);
  std::vector<Point> rows(points.rows);
  std::vector<double> values;
  for (std::int64_t i = 0; i < points.rows; ++i) {
    if (i % 4096 == 0) runtime.checkpoint();
    rows[i] = add_point(*table, points, i, metric == Metric::correlation, values);
  }
  double largest = 0;
  bool has_negative = false;
  for (const Entry& entry : table->entries) {
    largest = std::max(largest, std::abs(entry.value));
    has_negative |= entry.value < 0;
  }
  if (metric == Metric::cosine && !has_negative) table->least = table->distance.similarity(2);
  const bool angular = table->distance.angular();
  table->distance.require_representable(angular ? 1 : largest, angular ? 1 : table->dimensions);
  table->scale = largest > 0 ? std::ldexp(1, -std::ilogb(largest)) : 1;
  number_features(*table);
  fill_in_rests(*table, rows, runtime);
  return std::make_shared<SparsePoints>(table, std::move(rows));
}

}  // namespace affinityprop
