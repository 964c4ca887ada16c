#include "search/scan_search.hpp"
#include "search/searches.hpp"
#include "similarity/matrix.hpp"

namespace affinityprop {
namespace {

/// Streams through whole rows where many columns matter, and picks out single entries where few do.
class MatrixSearch final : public ScanSearch {
 public:
  MatrixSearch(const StoredMatrix& source, Indices columns, Runtime& runtime)
      : ScanSearch(source, columns, runtime),
        matrix_(source.matrix()),
        places_(source.places()),
        stored_offsets_(matrix_.size(), -kInfinity),
        position_at_(matrix_.size()) {
    for (std::size_t j = 0; j < columns.size(); ++j) {
      stored_offsets_[places_[columns[j]]] = 0;
      position_at_[places_[columns[j]]] = static_cast<Index>(j);
    }
  }

  void set_offsets(const double* offsets) override {
    ScanSearch::set_offsets(offsets);
    for (Index k : columns_.all()) stored_offsets_[places_[k]] = offsets[k];
  }

  /// A stray entry costs a cache line.
  double effort(const Query& query) const override {
    return std::min<double>(kLineCost * ScanSearch::effort(query), matrix_.size());
  }

  void within(Span<Query> queries, const HitSink& sink) const override {
    std::vector<Index> storage, streamed, streamed_rows;
    std::vector<double> values;
    Collector collector;
    for (std::size_t position = 0; position < queries.size(); ++position) {
      const Query& query = queries[position];
      if (effort(query) < matrix_.size()) {
        sink(position,
             answer(query, columns_.above(offset_bar(query), storage), collector, values));
      } else {
        streamed.push_back(static_cast<Index>(position));
        streamed_rows.push_back(places_[query.row]);
      }
    }
    matrix_.for_rows(streamed_rows, [&](std::size_t j, const auto* row) {
      runtime_.checkpoint();
      collector.start(queries[streamed[j]]);
      stream(row, collector);
      sink(streamed[j], collector.finish());
    });
  }

 private:
  static constexpr double kLineCost = 12;

  /// In pieces, between which the floor may rise.
  template <class T>
  void stream(const T* row, Collector& collector) const {
    constexpr Index kPiece = 512;
    Index found[kPiece + kFoundPadding];
    for (Index first = 0, size; first < matrix_.size(); first += size) {
      size = std::min(kPiece, matrix_.size() - first);
      const Query query = collector.query();
      const Index count = row_kernels(row).find_above(row + first, size, query.weight,
                                                      &stored_offsets_[first], query.floor, found);
      for (Index j : Indices(found, count)) {
        const Index place = first + j, position = position_at_[place];
        collector.show(columns_.all()[position], row[place], stored_offsets_[place], position);
      }
    }
  }

  const MatrixRows& matrix_;
  Indices places_;
  /// In the matrix's own numbering; -inf for columns outside the search.
  std::vector<double> stored_offsets_;
  std::vector<Index> position_at_;
};

}  // namespace

std::unique_ptr<Search> matrix_search(const StoredMatrix& matrix, Indices columns,
                                      Runtime& runtime) {
  return std::make_unique<MatrixSearch>(matrix, columns, runtime);
}

}  // namespace affinityprop
