#include "search/scan_search.hpp"

#include "search/searches.hpp"
#include "similarity/blocks.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {

void ScanSearch::show(Collector& collector, Indices columns, const double* values) const {
  constexpr Index kPiece = 256;
  static constexpr double kNoOffsets[kPiece] = {};
  const auto count = static_cast<Index>(columns.size()), order = collector.next_orders(count);
  const auto show_one = [&](Index j) {
    collector.show(columns[j], values[j], columns_.offset(columns[j]), order + j);
  };
  Index first = 0, found[kPiece + kFoundPadding];
  for (; !columns_.has_offsets() && first + kPiece <= count; first += kPiece) {
    const Query query = collector.query();
    const Index above = row_kernels(values).find_above(values + first, kPiece, query.weight,
                                                       kNoOffsets, query.floor, found);
    for (Index j : Indices(found, above)) show_one(first + j);
  }
  for (; first < count; ++first) show_one(first);
}

std::vector<Hit>& ScanSearch::answer(const Query& query, Indices suspects, Collector& collector,
                                     std::vector<double>& values) const {
  collector.start(query);
  if (values.size() < suspects.size()) values.resize(suspects.size());
  if (!suspects.empty()) similarity_.block({&query.row, 1}, suspects, values.data());
  show(collector, suspects, values.data());
  return collector.finish();
}

std::size_t ScanSearch::batch_size(Span<Query> queries, Indices order) const {
  // A further block costs about as much as this many rows and pairs do.
  constexpr std::size_t kRows = 32, kPairs = 4096;
  const auto needed = [&](std::size_t j) {
    return columns_.count_above(offset_bar(queries[order[j]]));
  };
  const std::size_t most = needed(0), available = std::min(kBlockRows, order.size());
  for (std::size_t size = kRows; size < available; size += kRows) {
    const std::size_t fewer = needed(size);
    if ((most - fewer) * (available - size) > kPairs + kRows * fewer) return size;
  }
  return available;
}

/// Where most columns tie just below what a query knows, its best few have the highest offsets.
std::vector<bool> ScanSearch::answer_from_highest(Span<Query> queries, const HitSink& sink) const {
  constexpr Index kHighest = 32;
  std::vector<bool> is_answered(queries.size());
  if (!columns_.has_offsets() || !similarity_.traits().repeatable) return is_answered;
  std::vector<Index> rows, positions;
  for (std::size_t j = 0; j < queries.size(); ++j) {
    if (queries[j].most > kHighest / 2 || ScanSearch::effort(queries[j]) < 8 * kHighest) continue;
    rows.push_back(queries[j].row);
    positions.push_back(static_cast<Index>(j));
  }
  if (rows.empty()) return is_answered;
  Collector collector;
  const auto try_row = [&](std::size_t j, Indices highest, const double* values) {
    const Query& query = queries[positions[j]];
    collector.start(query);
    show(collector, highest, values);
    const double best_of_rest = query.known_above + columns_.offset(highest[kHighest - 1]);
    if (collector.wants(best_of_rest, Query::kAll)) return;
    is_answered[positions[j]] = true;
    sink(positions[j], collector.finish());
  };
  for_each_piece(similarity_, rows, columns_.highest(kHighest), runtime_, try_row);
  return is_answered;
}

void ScanSearch::within(Span<Query> queries, const HitSink& sink) const {
  const std::vector<bool> is_answered = answer_from_highest(queries, sink);
  std::vector<Index> order = order_by_bar(queries);
  order.erase(std::remove_if(order.begin(), order.end(), [&](Index j) { return is_answered[j]; }),
              order.end());
  std::vector<Index> rows, storage;
  std::vector<Collector> collectors(std::min(kBlockRows, order.size()));
  for (Indices rest = order; !rest.empty(); rest = rest.slice(rows.size(), rest.size())) {
    rows.resize(batch_size(queries, rest));
    for (std::size_t j = 0; j < rows.size(); ++j) {
      Query query = queries[rest[j]];
      // Where a second evaluation may round otherwise, only the caller can tell what it knows.
      if (!similarity_.traits().repeatable && query.known_above < kInfinity) {
        query = {query.row, query.weight, query.floor};
      }
      collectors[j].start(query);
      rows[j] = query.row;
    }
    for_each_piece(similarity_, rows, columns_.above(offset_bar(queries[rest[0]]), storage),
                   runtime_, [&](std::size_t j, Indices piece, const double* values) {
                     show(collectors[j], piece, values);
                   });
    for (std::size_t j = 0; j < rows.size(); ++j) sink(rest[j], collectors[j].finish());
  }
}

void ScanSearch::levels(Indices rows, int rank, int stride, double* out) const {
  // A stored entry costs a cache line, so its neighbours come free.
  const bool in_runs = similarity_.traits().stored && columns_.all().size() > 256u * stride;
  const std::vector<Index> sample = columns_.sample(stride, in_runs ? 8 : 1);
  std::fill_n(out, rows.size(), -kInfinity);
  if (sample.size() < static_cast<std::size_t>(rank)) return;
  std::vector<Leaders> leaders(rows.size(), Leaders(rank));
  for_each_piece(similarity_, rows, sample, runtime_,
                 [&](std::size_t j, Indices piece, const double* values) {
                   for (std::size_t k = 0; k < piece.size(); ++k) leaders[j].show(values[k]);
                 });
  for (std::size_t j = 0; j < rows.size(); ++j) out[j] = leaders[j].last();
}

namespace {

/// A few columns of another source, fetched for every row at once.
class Strip final : public Similarity {
 public:
  Strip(const Similarity& source, Indices columns)
      : Similarity(source.size()),
        source_(source),
        positions_(positions_of(columns, size())),
        width_(columns.size()),
        values_(size() * width_) {
    traits_ = source.traits();
    if (width_) source.block(index_range(0, size()), columns, values_.data());
  }

  SimilarityPtr select(Indices points) const override { return source_.select(points); }

  void block(Indices rows, Indices columns, double* out) const override {
    for (Index i : rows) {
      for (Index k : columns) *out++ = values_[i * width_ + positions_[k]];
    }
  }

 private:
  const Similarity& source_;
  std::vector<Index> positions_;
  std::size_t width_;
  std::vector<double> values_;
};

class StripSearch final : public ScanSearch {
 public:
  StripSearch(std::unique_ptr<Strip> strip, Indices columns, Runtime& runtime)
      : ScanSearch(*strip, columns, runtime), strip_(std::move(strip)) {}

 private:
  std::unique_ptr<Strip> strip_;
};

}  // namespace

std::unique_ptr<Search> scan_search(const Similarity& similarity, Indices columns,
                                    Runtime& runtime) {
  // A few columns are often searched for each batch of rows in turn. Calls to the user's function
  // have an overhead, so one serves them all.
  if (similarity.traits().repeatable || columns.size() > 32 ||
      columns.size() * similarity.size() > kBlockPairs) {
    return std::make_unique<ScanSearch>(similarity, columns, runtime);
  }
  return std::make_unique<StripSearch>(std::make_unique<Strip>(similarity, columns), columns,
                                       runtime);
}

}  // namespace affinityprop
