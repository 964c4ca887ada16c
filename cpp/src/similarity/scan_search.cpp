#include "similarity/scan_search.hpp"

namespace affinityprop {

void ScanSearch::keep_hits(const Query& query, Indices columns, const double* values,
                           std::vector<Hit>& hits) const {
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const double similarity = query.weight * values[j];
    if (similarity + columns_.offset(columns[j]) > query.floor && columns[j] != query.row) {
      hits.push_back({columns[j], similarity});
    }
  }
}

void ScanSearch::within(Span<Query> queries, const HitSink& sink) const {
  const std::vector<Index> order = order_by_bar(queries);
  std::vector<Index> rows, storage;
  std::vector<double> values;
  std::vector<Hit> hits;
  for (std::size_t first = 0; first < order.size(); first += rows.size()) {
    runtime_.checkpoint();
    const Indices columns = columns_.above(offset_bar(queries[order[first]]), storage);
    // Smaller batches while many columns are needed, as the later rows need fewer.
    const std::size_t limit = columns.size() > 256 ? 64 : 256;
    const Indices batch =
        Indices(order).slice(first, std::min(limit, rows_per_request(columns.size())));
    rows.clear();
    for (Index position : batch) rows.push_back(queries[position].row);
    values.resize(rows.size() * columns.size());
    if (!values.empty()) similarity_.block(rows, columns, values.data());
    for (std::size_t j = 0; j < batch.size(); ++j) {
      hits.clear();
      keep_hits(queries[batch[j]], columns, values.data() + j * columns.size(), hits);
      sink(batch[j], hits);
    }
  }
}

void ScanSearch::levels(Indices rows, int rank, int stride, double* out) const {
  const std::vector<Index> sample = columns_.sample(stride);
  std::fill_n(out, rows.size(), -kInfinity);
  if (sample.size() < static_cast<std::size_t>(rank)) return;
  const std::size_t step = rows_per_request(sample.size());
  std::vector<double> values;
  for (std::size_t first = 0; first < rows.size(); first += step) {
    runtime_.checkpoint();
    const Indices batch = rows.slice(first, step);
    values.resize(batch.size() * sample.size());
    similarity_.block(batch, sample, values.data());
    for (std::size_t j = 0; j < batch.size(); ++j) {
      Leaders leaders(rank);
      for (std::size_t k = 0; k < sample.size(); ++k) leaders.show(values[j * sample.size() + k]);
      out[first + j] = leaders.last();
    }
  }
}

}  // namespace affinityprop
