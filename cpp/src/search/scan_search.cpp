#include "search/scan_search.hpp"

#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

/// Tiles are large both ways, as a source may have work to do for each row and each column.
constexpr std::size_t kTileRows = 256;

/// Calls `visit(row's position, some columns, their similarities)` until all pairs are seen.
template <class Visit>
void for_each_piece(const Similarity& similarity, Indices rows, Indices columns, Runtime& runtime,
                    Visit&& visit) {
  const std::size_t height = std::min(kTileRows, rows.size());
  const std::size_t width = std::min(kTilePairs / std::max<std::size_t>(height, 1), columns.size());
  const std::unique_ptr<double[]> values(new double[height * width]);
  for (std::size_t top = 0; top < rows.size(); top += height) {
    for (std::size_t left = 0; left < columns.size(); left += width) {
      runtime.checkpoint();
      const Indices tile_rows = rows.slice(top, height), piece = columns.slice(left, width);
      similarity.block(tile_rows, piece, values.get());
      for (std::size_t j = 0; j < tile_rows.size(); ++j) {
        visit(top + j, piece, values.get() + j * piece.size());
      }
    }
  }
}

}  // namespace

Tally tally_blocks(const Similarity& similarity, bool symmetric, Span<double> weights, double low,
                   double high, Runtime& runtime) {
  const Index n = similarity.size();
  const std::vector<Index> points = index_range(0, n);
  const auto count = [&](Index first, Index last, Tally& tally) {
    const Indices rows = Indices(points).slice(first, last - first);
    const auto add = [&](Indices columns, double times) {
      const auto visit = [&](std::size_t j, Indices piece, const double* values) {
        const Index place = rows[j] - piece[0];
        const Index diagonal = place >= 0 && place < static_cast<Index>(piece.size()) ? place : -1;
        tally_row(values, diagonal, weights.slice(piece[0], piece.size()), times * weights[rows[j]],
                  tally);
      };
      for_each_piece(similarity, rows, columns, runtime, visit);
    };
    add(symmetric ? rows : points, 1);
    if (symmetric) add(Indices(points).slice(last, n), 2);
  };
  return tally_rows(n, kTileRows, low, high, runtime, count);
}

void ScanSearch::keep_hits(const Query& query, Indices columns, const double* values,
                           std::vector<Hit>& hits) const {
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const double similarity = query.weight * values[j];
    if (similarity + columns_.offset(columns[j]) > query.floor && columns[j] != query.row) {
      hits.push_back({columns[j], similarity});
    }
  }
}

std::size_t ScanSearch::batch_size(Span<Query> queries, Indices order) const {
  // A further block costs about as much as this many rows and pairs do.
  constexpr std::size_t kRows = 32, kPairs = 4096;
  const auto needed = [&](std::size_t j) {
    return columns_.count_above(offset_bar(queries[order[j]]));
  };
  const std::size_t most = needed(0), available = std::min(kTileRows, order.size());
  for (std::size_t size = kRows; size < available; size += kRows) {
    const std::size_t fewer = needed(size);
    if ((most - fewer) * (available - size) > kPairs + kRows * fewer) return size;
  }
  return available;
}

void ScanSearch::within(Span<Query> queries, const HitSink& sink) const {
  const std::vector<Index> order = order_by_bar(queries);
  std::vector<Index> rows, storage;
  std::vector<std::vector<Hit>> hits(std::min(kTileRows, order.size()));
  for (Indices rest = order; !rest.empty(); rest = rest.slice(rows.size(), rest.size())) {
    rows.resize(batch_size(queries, rest));
    for (std::size_t j = 0; j < rows.size(); ++j) rows[j] = queries[rest[j]].row;
    for_each_piece(similarity_, rows, columns_.above(offset_bar(queries[rest[0]]), storage),
                   runtime_, [&](std::size_t j, Indices piece, const double* values) {
                     keep_hits(queries[rest[j]], piece, values, hits[j]);
                   });
    for (std::size_t j = 0; j < rows.size(); ++j) {
      sink(rest[j], hits[j]);
      hits[j].clear();
    }
  }
}

void ScanSearch::levels(Indices rows, int rank, int stride, double* out) const {
  const std::vector<Index> sample = columns_.sample(stride);
  std::fill_n(out, rows.size(), -kInfinity);
  if (sample.size() < static_cast<std::size_t>(rank)) return;
  std::vector<Leaders> leaders(rows.size(), Leaders(rank));
  for_each_piece(similarity_, rows, sample, runtime_,
                 [&](std::size_t j, Indices piece, const double* values) {
                   for (std::size_t k = 0; k < piece.size(); ++k) leaders[j].show(values[k]);
                 });
  for (std::size_t j = 0; j < rows.size(); ++j) out[j] = leaders[j].last();
}

}  // namespace affinityprop
