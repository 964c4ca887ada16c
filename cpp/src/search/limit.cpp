#include "affinityprop/limit.hpp"

#include "similarity/graph.hpp"

namespace affinityprop {
namespace {

constexpr const char* kAdvice =
    "Raise max_memory, or tighten the limit so that fewer pairs meet it.";

struct Links {
  explicit Links(Runtime& runtime) : memory(runtime, "the links within the limit", kAdvice) {}

  Reservation memory;
  std::vector<std::int64_t> offsets = {0};
  std::vector<Index> columns;
  std::vector<double> values;
};

}  // namespace

SimilarityPtr within_limit(const Similarity& similarity, double least_similarity, Runtime& runtime,
                           Indices columns) {
  require(!std::isnan(least_similarity), "the limit must not be NaN");
  const Index n = similarity.size();
  const std::vector<double> diagonal = similarity.diagonal(runtime);
  std::vector<Query> queries(n);
  for (Index i = 0; i < n; ++i) queries[i] = {i, 1, std::nextafter(least_similarity, -kInfinity)};

  Reservation found(runtime, "the links within the limit", kAdvice);
  std::vector<std::vector<Hit>> rows(n);
  const auto keep = [&](std::size_t i, std::vector<Hit>& hits) {
    if (diagonal[i] > -kInfinity) hits.push_back({queries[i].row, diagonal[i]});
    found.add(static_cast<double>(hits.size() * sizeof(Hit)));
    std::sort(hits.begin(), hits.end(), [](Hit a, Hit b) { return a.column < b.column; });
    rows[i] = hits;
  };
  const std::vector<Index> everyone = index_range(0, n);
  make_search(similarity, columns.empty() ? everyone : columns, runtime)
      ->within_parallel(queries, keep, runtime);

  const auto links = std::make_shared<Links>(runtime);
  const std::size_t count = found.bytes() / sizeof(Hit);
  links->memory.add(static_cast<double>(count) * (sizeof(Index) + sizeof(double)));
  links->columns.reserve(count);
  links->values.reserve(count);
  for (std::vector<Hit>& row : rows) {
    for (const Hit& hit : std::exchange(row, {})) {
      links->columns.push_back(hit.column);
      links->values.push_back(hit.similarity);
    }
    links->offsets.push_back(static_cast<std::int64_t>(links->columns.size()));
  }
  return std::make_shared<Graph>(SparseView{n, n, links->offsets, links->columns, links->values},
                                 EntryReader(0), index_range(0, n), links);
}

}  // namespace affinityprop
