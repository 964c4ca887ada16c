#include <cfloat>

#include "search/scan_search.hpp"
#include "search/searches.hpp"
#include "similarity/screen.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kRows = Screen::kRows, kColumns = Screen::kColumns;

/// Below this many coordinates in all, sorting hits by row costs what halving the bounds saves.
constexpr double kCoordinatesForHalving = 2e6;

/// Whether the query wants its nearest columns, however far they are.
bool wants_nearest(const Query& query) {
  return query.floor == -kInfinity && query.known_above == kInfinity && query.most < 256;
}

/// Scans the bounds of a screen, and computes only the pairs that they leave in doubt.
class ScreenSearch final : public ScanSearch {
 public:
  ScreenSearch(const Points& points, Indices columns, Runtime& runtime)
      : ScanSearch(points, columns, runtime),
        screen_(points.screen(runtime)),
        distance_(points.distance()),
        dimensions_(points.dimensions()) {}

  void within(Span<Query> queries, const HitSink& sink) const override {
    // Bounding a few columns costs less than putting the queries in order.
    const bool in_order = columns_.all().size() <= kColumns || !columns_.has_offsets();
    const std::vector<Index> order =
        in_order ? index_range(0, queries.size()) : order_by_bar(queries);
    Screen::Batch batch(screen_);
    std::vector<Query> group;
    std::vector<Index> storage;
    std::vector<double> values;
    Collector collector;
    for (std::size_t first = 0; first < order.size(); first += kRows) {
      group.clear();
      for (Index position : Indices(order).slice(first, kRows)) group.push_back(queries[position]);
      double bar = kInfinity;
      for (const Query& query : group) bar = std::min(bar, offset_bar(query));
      if (const Indices columns = columns_.above(bar, storage); !columns.empty()) {
        load(group, batch);
        if (!columns_.has_offsets() && std::all_of(group.begin(), group.end(), wants_nearest)) {
          find_nearest(group, batch);
        } else {
          find_suspects(group, columns, batch);
        }
      }
      for (std::size_t lane = 0; lane < group.size(); ++lane) {
        sink(order[first + lane], answer(group[lane], batch.suspects[lane], collector, values));
        batch.suspects[lane].clear();
      }
    }
  }

  void within_parallel(Span<Query> queries, const HitSink& sink, Runtime& runtime) const override {
    const Indices columns = columns_.all();
    const auto is_own = [](const Query& query, Index column) {
      return query.row == column && query.known_above == kInfinity;
    };
    if (columns_.has_offsets() || columns.size() * dimensions_ < kCoordinatesForHalving ||
        !std::equal(queries.begin(), queries.end(), columns.begin(), columns.end(), is_own)) {
      return Search::within_parallel(queries, sink, runtime);
    }
    within_halved(with_floors(queries), sink);
  }

  void levels(Indices rows, int rank, int stride, double* out) const override {
    const std::vector<Index> sample = columns_.sample(stride);
    Screen::Batch batch(screen_);
    std::vector<float> smallest;
    for (std::size_t first = 0; first < rows.size(); first += kRows) {
      const Indices group = rows.slice(first, kRows);
      batch.load(group);
      smallest.assign(static_cast<std::size_t>(rank) * batch.lanes(), FLT_MAX);
      for_bounds(sample, batch, [&](const Bounds& bounds) {
        similarity_kernels().keep_smallest(bounds, screen_.slack(), rank, smallest.data());
      });
      for (std::size_t lane = 0; lane < group.size(); ++lane) {
        const double bound = smallest[(rank - 1) * batch.lanes() + lane];
        const double separation = std::max(0.0, bound + screen_.slack()[group[lane]]);
        *out++ = bound == FLT_MAX
                     ? -kInfinity
                     : distance_.similarity(separation * (1 + 0x1p-20) / screen_.unit());
      }
    }
  }

 private:
  /// One direction of a pair, by positions among the columns.
  struct Pair {
    Index row, column;
    double similarity;
  };

  static void load(Span<Query> group, Screen::Batch& batch) {
    Index rows[kRows];
    for (std::size_t lane = 0; lane < group.size(); ++lane) rows[lane] = group[lane].row;
    batch.load({rows, group.size()});
  }

  template <class Visit>
  void for_bounds(Indices columns, Screen::Batch& batch, Visit&& visit) const {
    for (std::size_t start = 0; start < columns.size(); start += kColumns) {
      if (start % (64 * kColumns) == 0) runtime_.checkpoint();
      visit(batch.bound(columns.slice(start, kColumns)));
    }
  }

  /// Calls `visit(lane, column's position, lower bound)` for the bounds within reach.
  template <class Visit>
  static void for_within(const Bounds& bounds, const float* reach, const float* column_reach,
                         Screen::Batch& batch, Visit&& visit) {
    const Index count = similarity_kernels().find_within(bounds, reach, column_reach, batch.found);
    for (std::uint32_t place : Indices(batch.found, count)) {
      visit(place % kRows, place / kRows,
            bounds.lower[place / kRows * bounds.lanes + place % kRows]);
    }
  }

  void find_suspects(Span<Query> group, Indices columns, Screen::Batch& batch) const {
    const Distance distance = distance_;
    const float* const slack = screen_.slack();
    float reach[kRows], known[kRows];
    std::fill_n(reach, kRows, -Screen::kFar);
    for (std::size_t lane = 0; lane < group.size(); ++lane) {
      known[lane] = screen_.scaled(distance.known_within(group[lane]), -1) - slack[group[lane].row];
    }
    double largest_offset = kInfinity;
    for_bounds(columns, batch, [&](const Bounds& bounds) {
      double offset = -kInfinity;
      for (Index k : Indices(bounds.columns, bounds.count))
        offset = std::max(offset, columns_.offset(k));
      for (std::size_t lane = 0; offset != largest_offset && lane < group.size(); ++lane) {
        reach[lane] = screen_.scaled(distance.reach(group[lane], offset), 1);
      }
      largest_offset = offset;
      for_within(bounds, reach, nullptr, batch, [&](Index lane, Index position, float lower) {
        const Index k = bounds.columns[position];
        if (lower + slack[k] < known[lane]) return;
        const double own = columns_.offset(k);
        if (own != offset && lower > distance.reach(group[lane], own) * screen_.unit()) return;
        batch.suspects[lane].push_back(k);
      });
    });
  }

  /// A row's reach shrinks to the upper bound of the farthest column that it still needs.
  void find_nearest(Span<Query> group, Screen::Batch& batch) const {
    Index rank = 0;
    for (const Query& query : group) rank = std::max(rank, query.most + 1);  // Its own may be one.
    std::vector<float> smallest(static_cast<std::size_t>(rank) * batch.lanes(), 1e30f);
    const float* const farthest = &smallest[(rank - 1) * batch.lanes()];
    float reach[kRows];
    std::fill_n(reach, kRows, -Screen::kFar);
    struct Suspect {
      Index lane, column;
      float lower;
    };
    std::vector<Suspect> suspects;
    for_bounds(columns_.all(), batch, [&](const Bounds& bounds) {
      similarity_kernels().keep_smallest(bounds, screen_.slack(), rank, smallest.data());
      for (std::size_t lane = 0; lane < group.size(); ++lane) {
        reach[lane] = (farthest[lane] + screen_.slack()[group[lane].row]) * (1 + 0x1p-20f);
      }
      for_within(bounds, reach, nullptr, batch, [&](Index lane, Index position, float lower) {
        suspects.push_back({lane, bounds.columns[position], lower});
      });
    });
    for (const auto& [lane, column, lower] : suspects) {
      if (lower <= reach[lane]) batch.suspects[lane].push_back(column);
    }
  }

  /// Gives the queries that only want their nearest columns a floor, from a sample of the columns.
  std::vector<Query> with_floors(Span<Query> given) const {
    constexpr int kStride = 8;
    std::vector<Query> queries(given.begin(), given.end());
    runtime_.parallel_ranges(queries.size(), 4 * kRows, [&](std::size_t first, std::size_t last) {
      Index rank = 0;
      for (const Query& query : given.slice(first, last - first)) {
        if (wants_nearest(query)) rank = std::max(rank, query.most + 1);
      }
      if (rank == 0) return;
      std::vector<double> found(last - first);
      levels(columns_.all().slice(first, last - first), rank, kStride, found.data());
      for (std::size_t j = first; j < last; ++j) {
        if (!wants_nearest(queries[j])) continue;
        queries[j].floor = std::nextafter(queries[j].weight * found[j - first], -kInfinity);
      }
    });
    return queries;
  }

  /// Each column has a query, so a pair is met once, by its earlier point, and serves both. Rows
  /// go in waves, and the later ones' hits wait in a tray for each batch.
  void within_halved(const std::vector<Query>& queries, const HitSink& sink) const {
    constexpr std::size_t kWave = 64;
    const Indices columns = columns_.all();
    const std::size_t batches = (columns.size() + kRows - 1) / kRows;
    std::vector<float> reach(batches * kRows, -Screen::kFar);
    for (std::size_t j = 0; j < queries.size(); ++j) {
      reach[j] = screen_.scaled(distance_.reach(queries[j], 0), 1);
    }
    std::vector<std::vector<Pair>> trays(batches);
    std::mutex trays_mutex;
    Reservation memory(runtime_, "the hits of a search", kListAdvice);
    const auto meet = [&](std::size_t first) {
      const std::vector<Pair> pairs = pairs_from(first, queries, reach);
      memory.add(static_cast<double>(pairs.size() * sizeof(Pair)));
      const std::lock_guard<std::mutex> lock(trays_mutex);
      for (const Pair& pair : pairs) trays[pair.row / kRows].push_back(pair);
    };
    const auto deliver = [&](std::size_t first) {
      std::vector<Pair> tray = std::move(trays[first / kRows]);
      // Threads filled it in no fixed order.
      std::sort(tray.begin(), tray.end(), [](const Pair& a, const Pair& b) {
        return std::make_pair(a.row, a.column) < std::make_pair(b.row, b.column);
      });
      Collector collector;
      auto pair = tray.begin();
      for (std::size_t j = first; j < std::min(first + kRows, queries.size()); ++j) {
        collector.start(queries[j]);
        for (; pair != tray.end() && pair->row == static_cast<Index>(j); ++pair) {
          collector.show(columns[pair->column], pair->similarity, 0, pair->column);
        }
        sink(j, collector.finish());
      }
      memory.add(-static_cast<double>(tray.size() * sizeof(Pair)));
    };
    for (std::size_t wave = 0; wave < batches; wave += kWave) {
      const std::size_t count = std::min(kWave, batches - wave);
      runtime_.parallel_for(count, [&](std::size_t b, int) { meet((wave + b) * kRows); });
      runtime_.parallel_for(count, [&](std::size_t b, int) { deliver((wave + b) * kRows); });
    }
  }

  /// The hits, either way, between the batch that starts at `first` and all later columns.
  std::vector<Pair> pairs_from(std::size_t first, Span<Query> queries, Span<float> reach) const {
    const Indices columns = columns_.all(), rows = columns.slice(first, kRows);
    Screen::Batch batch(screen_);
    batch.load(rows);
    for_bounds(columns.slice(first, columns.size()), batch, [&](const Bounds& bounds) {
      const auto start = static_cast<Index>(bounds.columns - columns.data());
      for_within(bounds, &reach[first], &reach[start], batch,
                 [&](Index lane, Index position, float) {
                   if (start + position > static_cast<Index>(first) + lane) {
                     batch.suspects[lane].push_back(start + position);
                   }
                 });
    });
    std::vector<Pair> pairs;
    std::vector<Index> others;
    std::vector<double> values;
    for (std::size_t lane = 0; lane < rows.size(); ++lane) {
      const auto i = static_cast<Index>(first + lane);
      others.clear();
      for (Index k : batch.suspects[lane]) others.push_back(columns[k]);
      values.resize(others.size());
      similarity_.block({&rows[lane], 1}, others, values.data());
      for (std::size_t j = 0; j < others.size(); ++j) {
        const Index k = batch.suspects[lane][j];
        if (queries[i].weight * values[j] > queries[i].floor) pairs.push_back({i, k, values[j]});
        if (queries[k].weight * values[j] > queries[k].floor) pairs.push_back({k, i, values[j]});
      }
    }
    return pairs;
  }

  const Screen& screen_;
  Distance distance_;
  double dimensions_;
};

}  // namespace

std::unique_ptr<Search> screen_search(const Points& points, Indices columns, Runtime& runtime) {
  return std::make_unique<ScreenSearch>(points, columns, runtime);
}

}  // namespace affinityprop
