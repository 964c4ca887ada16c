// Searches sparse points in two parts. Postings find the columns that share a feature with the row.
// The others, its strangers, are as far as their size and mean say, so a tree over those finds
// them.

#include <mutex>

#include "search/postings.hpp"
#include "search/scan_search.hpp"
#include "search/searches.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

using Point = SparsePoints::Point;

class SparseSearch final : public ScanSearch {
 public:
  SparseSearch(const SparsePoints& source, Indices columns, Runtime& runtime)
      : ScanSearch(source, columns, runtime),
        source_(source),
        distance_(source.table().distance),
        memory_(runtime, "its index of the features", kSourceAdvice),
        orders_(by_size_and_mean(source, columns)),
        points_(points_of(source, columns, orders_)),
        postings_(source.table(), points_, runtime) {
    memory_.add(80.0 * columns.size());
    for (const Point& point : points_) {
      largest_size_ = std::max(largest_size_, point.raw_size);
      mean_length_ += static_cast<double>(point.entries.size()) / points_.size();
    }
    while (leaves_ * kLeaf < points_.size()) leaves_ *= 2;
    largest_offsets_.resize(2 * leaves_);
    first_orders_.assign(2 * leaves_, Query::kAll);
    fold(first_orders_, [&](std::size_t j) { return orders_[j]; }, std::less<>());
  }

  void set_offsets(const double* offsets) override {
    ScanSearch::set_offsets(offsets);
    largest_offsets_.assign(2 * leaves_, -kInfinity);
    fold(largest_offsets_, [&](std::size_t j) { return offsets[column(j)]; }, std::greater<>());
  }

  void within(Span<Query> queries, const HitSink& sink) const override {
    std::unique_ptr<Workspace> space = borrow();
    std::vector<Query> scanned;
    std::vector<std::size_t> scanned_positions;
    for (std::size_t position = 0; position < queries.size(); ++position) {
      if (position % 16 == 0) runtime_.checkpoint();
      const Query& query = queries[position];
      if (columns_.has_offsets() && ScanSearch::effort(query) < postings_cost(query)) {
        scanned.push_back(query);
        scanned_positions.push_back(position);
      } else {
        sink(position, Lookup(*this, query, *space).hits());
      }
    }
    give_back(std::move(space));
    ScanSearch::within(
        scanned, [&](std::size_t j, std::vector<Hit>& hits) { sink(scanned_positions[j], hits); });
  }

  void levels(Indices rows, int rank, int stride, double* out) const override {
    if (stride >= kSampleStride)
      return sample().levels_of_all(rows, rank * stride / kSampleStride, out);
    levels_of_all(rows, rank * stride, out);
  }

  /// Strangers cost next to nothing, and listing them would take n^2 memory.
  double effort(const Query& query) const override {
    if (points_.empty() ||
        query.known_above <=
            query.weight * best_stranger(source_.point(query.row), 0, points_.size())) {
      return 0;
    }
    return std::min(ScanSearch::effort(query), postings_cost(query));
  }

 private:
  static constexpr std::size_t kLeaf = 8;
  static constexpr int kSampleStride = 8;

  struct Workspace {
    Postings::Sums sums;
    Collector collector = {};
    std::vector<Index> suspects = {};
  };

  /// One query on its way to an answer.
  class Lookup {
   public:
    Lookup(const SparseSearch& search, const Query& query, Workspace& space)
        : search_(search),
          row_(search.source_.point(query.row)),
          weight_(query.weight),
          sums_(space.sums),
          collector_(space.collector),
          suspects_(space.suspects),
          known_(search.distance_.known_within(query)),
          slack_(search.slack(row_)) {
      collector_.start(query);
      sums_.start(row_);
    }

    std::vector<Hit>& hits() {
      if (search_.points_.empty()) return collector_.finish();
      find_sharers();
      if (needed() <= 0) find_strangers(1, 0, search_.leaves_ * kLeaf);
      return collector_.finish();
    }

   private:
    double needed() const { return search_.needed_overlap(collector_.query()); }

    void find_sharers() {
      constexpr double kStep = 0.7;
      const double own = row_.raw_size * search_.postings_.unit();
      double depth = needed();
      const auto step = [&] { depth = depth > own / 64 ? kStep * depth : 0; };
      const Query query = collector_.query();
      const bool ranks = query.most < Query::kAll && query.known_above == kInfinity;
      if (ranks) {
        // The columns that lead so far raise the floor, until it meets the depth.
        std::size_t ranked_at = query.most;
        for (depth = kStep * own; depth > std::max(0.0, needed()); step()) {
          sums_.deepen(depth, true);
          if (sums_.visited() < 2 * ranked_at) continue;
          ranked_at = sums_.visited();
          settle_best(query.most);
        }
        depth = std::min(needed(), sums_.missing() > 0 ? sums_.missing() : kInfinity);
      }
      sums_.deepen(depth, true);
      if (ranks) settle_best(query.most);
      const double cost_of_settling = 64 + 4 * search_.mean_length_;  // In postings.
      // No other column can be a hit. Going deeper rules more of these out, while that is cheaper.
      find_suspects(sums_.touched(), needed() - sums_.missing());
      while (sums_.missing() > 0 && suspects_.size() * cost_of_settling > sums_.visited()) {
        step();
        sums_.deepen(depth, false);
        find_suspects(suspects_, needed() - sums_.missing());
      }
      for (Index position : suspects_) settle(position);
    }

    void settle_best(std::size_t count) {
      find_suspects(sums_.touched(), needed());
      const auto end = suspects_.begin() + std::min(count + 1, suspects_.size());
      std::nth_element(suspects_.begin(), end, suspects_.end(),
                       [&](Index a, Index b) { return sums_[a] > sums_[b]; });
      std::for_each(suspects_.begin(), end, [&](Index position) { settle(position); });
    }

    /// `among` may be the suspects themselves.
    void find_suspects(Indices among, double least_sum) {
      const auto least = static_cast<float>(std::clamp(least_sum, -1e30, 1e30));
      suspects_.resize(among.size());
      Index* end = suspects_.data();
      for (Index position : among) {
        *end = position;
        end += sums_[position] >= least;
      }
      suspects_.resize(end - suspects_.data());
    }

    /// Shows the collector a column, unless its sum rules it out; either way for the last time.
    void settle(Index position) {
      const Point& point = search_.points_[position];
      const double sum = std::exchange(sums_[position], -std::numeric_limits<float>::infinity());
      const double unit = search_.postings_.unit(), doubt = 2 * (sums_.missing() / unit + slack_);
      const double rough = search_.source_.rough_separation(row_, point, sum / unit);
      const double offset = search_.columns_.offset(search_.column(position));
      const double highest = search_.distance_.similarity(std::max(0.0, rough - doubt));
      if (rough + doubt >= known_ && collector_.wants(weight_ * highest + offset, -1)) {
        show(position, sums_.exact_overlap(point));
      }
    }

    void show(Index position, double overlap) {
      const double separation =
          search_.source_.separation(row_, search_.points_[position], overlap);
      const Index k = search_.column(position);
      collector_.show(k, search_.distance_.similarity(separation), search_.columns_.offset(k),
                      search_.orders_[position]);
    }

    /// The most that a stranger under the node could reach.
    double promise(std::size_t node, std::size_t first, std::size_t size) const {
      const std::size_t last = std::min(first + size, search_.points_.size());
      if (first >= last) return -kInfinity;
      return weight_ * search_.best_stranger(row_, first, last) + search_.largest_offsets_[node];
    }

    void find_strangers(std::size_t node, std::size_t first, std::size_t size) {
      if (size == kLeaf) {
        for (std::size_t j = first; j < std::min(first + size, search_.points_.size()); ++j) {
          if (!sums_.is_touched(static_cast<Index>(j))) show(static_cast<Index>(j), 0);
        }
        return;
      }
      const std::size_t half = size / 2;
      const double promises[2] = {promise(2 * node, first, half),
                                  promise(2 * node + 1, first + half, half)};
      const bool better = promises[1] > promises[0];
      for (bool side : {better, !better}) {
        const Index order =
            search_.columns_.has_offsets() ? Query::kAll : search_.first_orders_[2 * node + side];
        if (collector_.wants(promises[side], order)) {
          find_strangers(2 * node + side, first + side * half, half);
        }
      }
    }

    const SparseSearch& search_;
    const Point row_;
    const double weight_;
    Postings::Sums& sums_;
    Collector& collector_;
    std::vector<Index>& suspects_;
    const double known_, slack_;
  };

  void levels_of_all(Indices rows, int rank, double* out) const {
    std::vector<Query> queries;
    for (Index row : rows) queries.push_back({row, 1, -kInfinity, kInfinity, rank});
    within(queries, [&](std::size_t j, std::vector<Hit>& hits) {
      out[j] = static_cast<Index>(hits.size()) < queries[j].most ? -kInfinity : kInfinity;
      for (const Hit& hit : hits) out[j] = std::min(out[j], hit.similarity);
    });
  }

  const SparseSearch& sample() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!sample_)
      sample_ = std::make_unique<SparseSearch>(source_, columns_.sample(kSampleStride), runtime_);
    return *sample_;
  }

  /// Sizes are all 1 where means differ.
  static std::vector<Index> by_size_and_mean(const SparsePoints& source, Indices columns) {
    std::vector<Index> orders = index_range(0, columns.size());
    std::stable_sort(orders.begin(), orders.end(), [&](Index a, Index b) {
      const Point &left = source.point(columns[a]), &right = source.point(columns[b]);
      return std::make_pair(left.size, left.mean) < std::make_pair(right.size, right.mean);
    });
    return orders;
  }

  static std::vector<Point> points_of(const SparsePoints& source, Indices columns, Indices orders) {
    std::vector<Point> points(orders.size());
    for (std::size_t j = 0; j < orders.size(); ++j) points[j] = source.point(columns[orders[j]]);
    return points;
  }

  Index column(std::size_t position) const { return columns_.all()[orders_[position]]; }

  /// Gives each node of the tree the best value of its columns. Node j has the children 2j, 2j + 1.
  template <class T, class Value, class Better>
  void fold(std::vector<T>& nodes, Value&& value, Better better) const {
    for (std::size_t j = 0; j < points_.size(); ++j) {
      T& leaf = nodes[leaves_ + j / kLeaf];
      leaf = std::min(leaf, value(j), better);
    }
    for (std::size_t node = leaves_ - 1; node > 0; --node) {
      nodes[node] = std::min(nodes[2 * node], nodes[2 * node + 1], better);
    }
  }

  /// The separation of strangers rises or falls along the positions, so it is least at an end.
  double least_separation(const Point& row, std::size_t first, std::size_t last) const {
    return std::min(source_.rough_separation(row, points_[first], 0),
                    source_.rough_separation(row, points_[last - 1], 0));
  }

  double best_stranger(const Point& row, std::size_t first, std::size_t last) const {
    const double separation = least_separation(row, first, last);
    // Only centred strangers can be so near that their rough separation is not the last word.
    const bool may_cancel =
        distance_.angular() && separation < (row.raw_size + largest_size_) / 512;
    return may_cancel ? 0 : distance_.similarity(separation);
  }

  /// What rounding can do to an overlap of the row's.
  double slack(const Point& row) const {
    const double share = (static_cast<double>(row.entries.size()) + 16) * 0x1p-22;
    return share * (row.raw_size + largest_size_) + 1e-25 / postings_.unit();
  }

  /// A hit has at least this overlap, in the postings' unit.
  double needed_overlap(const Query& query) const {
    const Point& row = source_.point(query.row);
    const double reach = distance_.reach(query, largest_offsets_[1]);
    return ((least_separation(row, 0, points_.size()) - reach) / 2 - slack(row)) * postings_.unit();
  }

  double postings_cost(const Query& query) const {
    return points_.empty() ? 0
                           : postings_.cost(source_.point(query.row), needed_overlap(query) / 2);
  }

  std::unique_ptr<Workspace> borrow() const {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (idle_.empty()) return std::make_unique<Workspace>(Workspace{Postings::Sums(postings_)});
    std::unique_ptr<Workspace> space = std::move(idle_.back());
    idle_.pop_back();
    return space;
  }

  void give_back(std::unique_ptr<Workspace> space) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    idle_.push_back(std::move(space));
  }

  const SparsePoints& source_;
  Distance distance_;
  Reservation memory_;
  /// By position: each column's place among the columns as given, and its point.
  std::vector<Index> orders_;
  std::vector<Point> points_;
  Postings postings_;
  double largest_size_ = 0, mean_length_ = 0;
  std::size_t leaves_ = 1;
  /// For each node of the tree.
  std::vector<double> largest_offsets_;
  std::vector<Index> first_orders_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<SparseSearch> sample_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace

std::unique_ptr<Search> sparse_search(const SparsePoints& points, Indices columns,
                                      Runtime& runtime) {
  return std::make_unique<SparseSearch>(points, columns, runtime);
}

}  // namespace affinityprop
