#include "base/common.hpp"
#include "search/searches.hpp"
#include "similarity/limited.hpp"

namespace affinityprop {
namespace {

/// The search of the source beneath, less the hits that miss the limit.
class LimitedSearch final : public Search {
 public:
  LimitedSearch(const Limited& limited, Indices columns, Runtime& runtime)
      : limited_(limited),
        columns_(columns.begin(), columns.end()),
        inner_(make_search(limited.source(), columns, runtime)) {}

  void set_offsets(const double* offsets) override {
    inner_->set_offsets(offsets);
    has_offsets_ = true;
    least_offset_ = kInfinity;
    for (Index k : columns_) least_offset_ = std::min(least_offset_, offsets[k]);
  }

  void within(Span<Query> queries, const HitSink& sink) const override {
    inner_->within(raised(queries), filtered(queries, sink));
  }

  void within_parallel(Span<Query> queries, const HitSink& sink, Runtime& runtime) const override {
    inner_->within_parallel(raised(queries), filtered(queries, sink), runtime);
  }

  void levels(Indices rows, int rank, int stride, double* out) const override {
    inner_->levels(rows, rank, stride, out);
    std::replace_if(
        out, out + rows.size(), [&](double x) { return x < limited_.least(); }, -kInfinity);
  }

  double effort(const Query& query) const override { return inner_->effort(query); }

 private:
  std::vector<Query> raised(Span<Query> given) const {
    std::vector<Query> queries(given.begin(), given.end());
    for (Query& query : queries) {
      // Without offsets the best few are the last to be forbidden, and a floor would slow them.
      if (!has_offsets_ && query.most < Query::kAll) continue;
      const double lowest = query.weight * limited_.least() + least_offset_;
      if (lowest < kInfinity)
        query.floor = std::max(query.floor, std::nextafter(lowest, -kInfinity));
      query.most = Query::kAll;
    }
    return queries;
  }

  HitSink filtered(Span<Query> queries, const HitSink& sink) const {
    return [this, queries, &sink](std::size_t position, std::vector<Hit>& hits) {
      const Query& query = queries[position];
      const double least = query.weight * limited_.least();
      // Weighting may round a link just below the limit onto it.
      const bool may_round_up =
          query.weight * std::nextafter(limited_.least(), -kInfinity) == least;
      const auto is_forbidden = [&](Hit hit) {
        if (hit.similarity != least || !may_round_up) return hit.similarity < least;
        limited_.block({&query.row, 1}, {&hit.column, 1}, &hit.similarity);
        return hit.similarity == -kInfinity;
      };
      hits.erase(std::remove_if(hits.begin(), hits.end(), is_forbidden), hits.end());
      sink(position, hits);
    };
  }

  const Limited& limited_;
  std::vector<Index> columns_;
  std::unique_ptr<Search> inner_;
  bool has_offsets_ = false;
  double least_offset_ = 0;
};

}  // namespace

std::unique_ptr<Search> limited_search(const Limited& limited, Indices columns, Runtime& runtime) {
  return std::make_unique<LimitedSearch>(limited, columns, runtime);
}

}  // namespace affinityprop
