// A sparse matrix of links. Everything here is linear in the stored entries.

#include "similarity/scan_search.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kRowsPerTask = 2048;

/// Calls `body(column, value)` for the finite off-diagonal entries of a row.
template <class Body>
void for_links(const SparseView& graph, Index row, Body&& body) {
  for (std::int64_t entry = graph.offsets[row]; entry < graph.offsets[row + 1]; ++entry) {
    if (graph.indices[entry] != row && graph.values[entry] != -kInfinity) {
      body(graph.indices[entry], graph.values[entry]);
    }
  }
}

class GraphSearch final : public Search {
 public:
  GraphSearch(SparseView graph, Indices columns) : graph_(graph), is_member_(graph.rows) {
    require_points(columns, static_cast<Index>(graph.rows), "a column's index is out of range");
    for (Index k : columns) is_member_[k] = true;
  }

  void set_offsets(const double* offsets) override { offsets_ = offsets; }

  void within(Span<Query> queries, const HitSink& sink) const override {
    std::vector<Hit> hits;
    for (std::size_t position = 0; position < queries.size(); ++position) {
      const Query& query = queries[position];
      hits.clear();
      for_links(graph_, query.row, [&](Index k, double value) {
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
  SparseView graph_;
  std::vector<bool> is_member_;
  const double* offsets_ = nullptr;
};

class Graph final : public Similarity {
 public:
  explicit Graph(SparseView graph) : graph_(graph) {}

  Index size() const override { return static_cast<Index>(graph_.rows); }

  Traits traits() const override {
    Traits traits;
    traits.stored = traits.sparse = true;
    return traits;
  }

  void block(Indices rows, Indices columns, double* out) const override {
    for (Index i : rows) {
      const Index* const first = graph_.indices.data() + graph_.offsets[i];
      const Index* const last = graph_.indices.data() + graph_.offsets[i + 1];
      for (Index k : columns) {
        const Index* const entry = std::lower_bound(first, last, k);
        const bool stored = entry != last && *entry == k;
        *out++ = stored ? graph_.values[entry - graph_.indices.data()] : -kInfinity;
      }
    }
  }

  SimilarityPtr select(Indices points) const override {
    const std::vector<Index> position = positions_of(points, size());
    const auto count = static_cast<std::int64_t>(points.size());
    auto part = std::make_shared<Graph>(SparseView{count, count, {}, {}, {}});
    part->offsets_.push_back(0);
    std::vector<std::pair<Index, double>> row;
    for (Index i : points) {
      row.clear();
      for (std::int64_t entry = graph_.offsets[i]; entry < graph_.offsets[i + 1]; ++entry) {
        const Index k = position[graph_.indices[entry]];
        if (k >= 0) row.emplace_back(k, graph_.values[entry]);
      }
      if (!std::is_sorted(row.begin(), row.end())) std::sort(row.begin(), row.end());
      for (const auto& [k, value] : row) {
        part->indices_.push_back(k);
        part->values_.push_back(value);
      }
      part->offsets_.push_back(static_cast<std::int64_t>(part->indices_.size()));
    }
    part->graph_ = {count, count, part->offsets_, part->indices_, part->values_};
    return part;
  }

  std::unique_ptr<Search> search(Indices columns, Runtime&) const override {
    return std::make_unique<GraphSearch>(graph_, columns);
  }

  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override {
    const auto count = [&](Index first, Index last, Tally& tally) {
      for (Index i = first; i < last; ++i) {
        for_links(graph_, i, [&](Index k, double value) {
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
        for_links(graph_, i, [&](Index k, double value) {
          largest[i] = std::max(largest[i], value);
          digests.rows[i] += Digests::term(k, value);
        });
      }
    });
    for (Index i = 0; i < size(); ++i) {
      if (i % kRowsPerTask == 0) runtime.checkpoint();
      for_links(graph_, i,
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
      for_links(graph_, i, [&](Index k, double value) {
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
  SparseView graph_;
  // Only a selection owns its entries.
  std::vector<std::int64_t> offsets_;
  std::vector<Index> indices_;
  std::vector<double> values_;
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
  return std::make_shared<Graph>(graph);
}

}  // namespace affinityprop
