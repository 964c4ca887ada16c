// A sparse matrix of links. Everything here is linear in the stored entries.

#include "search/scan_search.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kRowsPerTask = 2048, kPatch = 2048;
/// A smaller graph's vectors fit in the cache in any order.
constexpr Index kSmallestReordered = 2000;

/// The links among some of a matrix's points.
struct Links {
  Index size() const { return static_cast<Index>(places.size()); }

  /// Calls `body(column, value)` for the finite off-diagonal entries of a row.
  template <class Body>
  void for_row(Index row, Body&& body) const {
    const Index place = places[row];
    for (std::int64_t entry = matrix.offsets[place]; entry < matrix.offsets[place + 1]; ++entry) {
      const Index k = point_at[matrix.indices[entry]];
      if (k >= 0 && k != row && matrix.values[entry] != -kInfinity) body(k, matrix.values[entry]);
    }
  }

  SparseView matrix;
  /// Each point's row and column in the matrix, and the reverse, with -1 for those left out.
  std::vector<Index> places, point_at;
};

class GraphSearch final : public Search {
 public:
  GraphSearch(const Links& links, Indices columns) : links_(links), is_member_(links.size()) {
    require_points(columns, links.size(), "a column's index is out of range");
    for (Index k : columns) is_member_[k] = true;
  }

  void set_offsets(const double* offsets) override { offsets_ = offsets; }

  void within(Span<Query> queries, const HitSink& sink) const override {
    std::vector<Hit> hits;
    for (std::size_t position = 0; position < queries.size(); ++position) {
      const Query& query = queries[position];
      hits.clear();
      links_.for_row(query.row, [&](Index k, double value) {
        const double similarity = query.weight * value;
        if (is_member_[k] && similarity + (offsets_ ? offsets_[k] : 0) > query.floor) {
          hits.push_back({k, similarity});
        }
      });
      sink(position, hits);
    }
  }

  void levels(Indices rows, int, int, double* out) const override {
    std::fill_n(out, rows.size(), -kInfinity);
  }

 private:
  const Links& links_;
  std::vector<bool> is_member_;
  const double* offsets_ = nullptr;
};

class Graph final : public Similarity {
 public:
  Graph(SparseView matrix, std::vector<Index> places)
      : links_{matrix, places, positions_of(places, static_cast<Index>(matrix.rows))} {}

  Index size() const override { return links_.size(); }

  Traits traits() const override {
    Traits traits;
    traits.stored = traits.sparse = true;
    return traits;
  }

  void block(Indices rows, Indices columns, double* out) const override {
    const SparseView& matrix = links_.matrix;
    for (Index i : rows) {
      const Index* const first = matrix.indices.data() + matrix.offsets[links_.places[i]];
      const Index* const last = matrix.indices.data() + matrix.offsets[links_.places[i] + 1];
      for (Index k : columns) {
        const Index* const entry = std::lower_bound(first, last, links_.places[k]);
        const bool stored = entry != last && *entry == links_.places[k];
        *out++ = stored ? matrix.values[entry - matrix.indices.data()] : -kInfinity;
      }
    }
  }

  SimilarityPtr select(Indices points) const override {
    return std::make_shared<Graph>(links_.matrix, take(links_.places, points));
  }

  std::unique_ptr<Search> search(Indices columns, Runtime&) const override {
    return std::make_unique<GraphSearch>(links_, columns);
  }

  /// Patches of linked points, each grown breadth first from the rim of the earlier ones.
  std::vector<Index> locality_order(Runtime& runtime) const override {
    if (size() < kSmallestReordered) return index_range(0, size());
    std::vector<Index> order, rim;
    std::vector<bool> is_placed(size());
    order.reserve(size());
    for (Index unseen = 0; order.size() < is_placed.size();) {
      const Index seed = rim.empty() ? unseen++ : rim.back();
      if (!rim.empty()) rim.pop_back();
      if (is_placed[seed]) continue;
      runtime.checkpoint();
      const std::size_t first = order.size();
      is_placed[seed] = true;
      order.push_back(seed);
      for (std::size_t next = first; next < order.size(); ++next) {
        const bool has_room = order.size() - first < kPatch;
        Index outside = -1;
        links_.for_row(order[next], [&](Index k, double) {
          if (is_placed[k]) return;
          if (!has_room) return static_cast<void>(outside = k);
          is_placed[k] = true;
          order.push_back(k);
        });
        if (outside >= 0) rim.push_back(outside);
      }
    }
    return order;
  }

  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override {
    const auto count = [&](Index first, Index last, Tally& tally) {
      for (Index i = first; i < last; ++i) {
        links_.for_row(i, [&](Index k, double value) {
          tally.total += weights[i] * weights[k];
          tally.place(value, weights[i] * weights[k]);
        });
      }
    };
    return tally_rows(size(), kRowsPerTask, low, high, runtime, count);
  }

  Copies copies(Runtime& runtime) const override {
    std::vector<double> largest(size(), -kInfinity);
    Digests digests(size());
    runtime.parallel_ranges(size(), kRowsPerTask, [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) {
        links_.for_row(i, [&](Index k, double value) {
          largest[i] = std::max(largest[i], value);
          digests.rows[i] += Digests::term(k, value);
        });
      }
    });
    for (Index i = 0; i < size(); ++i) {
      if (i % kRowsPerTask == 0) runtime.checkpoint();
      links_.for_row(i,
                     [&](Index k, double value) { digests.columns[k] += Digests::term(i, value); });
      digests.add_diagonal(i, i, largest[i]);
    }
    return {digests.group(), std::move(largest)};
  }

  void column_sums(Indices members, Span<double> weights, Span<double>, double* out,
                   Runtime&) const override {
    std::vector<std::size_t> links(members.size());
    std::fill_n(out, members.size(), 0.0);
    for (Index i : members) {
      links_.for_row(i, [&](Index k, double value) {
        const Index* const member = std::lower_bound(members.begin(), members.end(), k);
        if (member == members.end() || *member != k) return;
        out[member - members.begin()] += weights[i] * value;
        ++links[member - members.begin()];
      });
    }
    for (std::size_t j = 0; j < members.size(); ++j) {
      if (links[j] + 1 < members.size()) out[j] = -kInfinity;
    }
  }

 private:
  Links links_;
};

}  // namespace

SimilarityPtr from_graph(SparseView graph) {
  require_square(graph.rows, graph.columns);
  check_structure(graph);
  for (Index i = 0; i < graph.rows; ++i) {
    for (std::int64_t entry = graph.offsets[i]; entry < graph.offsets[i + 1]; ++entry) {
      const double value = graph.values[entry];
      if (!(value < kInfinity)) throw bad_similarity(value, i, graph.indices[entry]);
    }
  }
  return std::make_shared<Graph>(graph, index_range(0, graph.rows));
}

}  // namespace affinityprop
