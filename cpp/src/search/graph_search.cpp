#include "search/searches.hpp"
#include "similarity/graph.hpp"

namespace affinityprop {
namespace {

/// Goes through a row's links.
class GraphSearch final : public Search {
 public:
  GraphSearch(const Graph& graph, Indices columns) : graph_(graph), is_member_(graph.size()) {
    for (Index k : columns) is_member_[k] = true;
  }

  void set_offsets(const double* offsets) override { offsets_ = offsets; }

  void within(Span<Query> queries, const HitSink& sink) const override {
    std::vector<Hit> hits;
    for (std::size_t position = 0; position < queries.size(); ++position) {
      const Query& query = queries[position];
      hits.clear();
      graph_.for_row(query.row, [&](Index k, double value) {
        const double similarity = query.weight * value;
        if (is_member_[k] && similarity <= query.known_above &&
            similarity + (offsets_ ? offsets_[k] : 0) > query.floor) {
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
  const Graph& graph_;
  std::vector<bool> is_member_;
  const double* offsets_ = nullptr;
};

}  // namespace

std::unique_ptr<Search> graph_search(const Graph& graph, Indices columns) {
  return std::make_unique<GraphSearch>(graph, columns);
}

}  // namespace affinityprop
