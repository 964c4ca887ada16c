#include "similarity/graph.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kRowsPerTask = 2048;

}  // namespace

Graph::Graph(SparseView matrix, EntryReader read, std::vector<Index> places,
             std::shared_ptr<const void> owner)
    : Similarity(places.size()),
      matrix_(matrix),
      read_(read),
      places_(std::move(places)),
      point_at_(positions_of(places_, static_cast<Index>(matrix.rows))),
      owner_(std::move(owner)) {
  traits_.stored = traits_.sparse = true;
}

void Graph::block(Indices rows, Indices columns, double* out) const {
  for (Index i : rows) {
    const Index* const first = matrix_.indices.data() + matrix_.offsets[places_[i]];
    const Index* const last = matrix_.indices.data() + matrix_.offsets[places_[i] + 1];
    for (Index k : columns) {
      const Index* const entry = std::lower_bound(first, last, places_[k]);
      const bool stored = entry != last && *entry == places_[k];
      *out++ = stored ? read_(matrix_.values[entry - matrix_.indices.data()]) : -kInfinity;
    }
  }
}

SimilarityPtr Graph::select(Indices points) const {
  return std::make_shared<Graph>(matrix_, read_, take(places_, points), owner_);
}

Tally Graph::tally(Span<double> weights, double low, double high, Runtime& runtime) const {
  const auto count = [&](Index first, Index last, Tally& tally) {
    for (Index i = first; i < last; ++i) {
      for_row(i, [&](Index k, double value) {
        tally.total += weights[i] * weights[k];
        tally.place(value, weights[i] * weights[k]);
      });
    }
  };
  return tally_rows(size(), kRowsPerTask, low, high, runtime, count);
}

Copies Graph::copies(Runtime& runtime) const {
  std::vector<double> largest(size(), -kInfinity);
  Digests digests(size());
  runtime.parallel_ranges(size(), kRowsPerTask, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      for_row(i, [&](Index k, double value) {
        largest[i] = std::max(largest[i], value);
        digests.rows[i] += Digests::term(k, value);
      });
    }
  });
  for (Index i = 0; i < size(); ++i) {
    if (i % kRowsPerTask == 0) runtime.checkpoint();
    for_row(i, [&](Index k, double value) { digests.columns[k] += Digests::term(i, value); });
    digests.add_diagonal(i, i, largest[i]);
  }
  return {digests.group(), std::move(largest)};
}

void Graph::column_sums(Indices members, Span<double> weights, Span<double>, double* out,
                        Runtime&) const {
  std::vector<std::size_t> links(members.size());
  std::fill_n(out, members.size(), 0.0);
  for (Index i : members) {
    for_row(i, [&](Index k, double value) {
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

SimilarityPtr from_graph(SparseView graph, double distance_power) {
  require_square(graph.rows, graph.columns);
  check_structure(graph);
  const EntryReader read(distance_power);
  for (Index i = 0; i < graph.rows; ++i) {
    for (std::int64_t entry = graph.offsets[i]; entry < graph.offsets[i + 1]; ++entry) {
      read.check(graph.values[entry], i, graph.indices[entry]);
    }
  }
  return std::make_shared<Graph>(graph, read, index_range(0, graph.rows));
}

}  // namespace affinityprop
