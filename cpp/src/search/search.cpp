#include "search/searches.hpp"
#include "similarity/blocks.hpp"
#include "similarity/graph.hpp"
#include "similarity/limited.hpp"
#include "similarity/matrix.hpp"
#include "similarity/points.hpp"
#include "similarity/sparse_points.hpp"

namespace affinityprop {

void Search::within_parallel(Span<Query> queries, const HitSink& sink, Runtime& runtime) const {
  runtime.parallel_ranges(queries.size(), kBlockRows, [&](std::size_t first, std::size_t last) {
    within(queries.slice(first, last - first),
           [&](std::size_t position, std::vector<Hit>& hits) { sink(first + position, hits); });
  });
}

std::unique_ptr<Search> make_search(const Similarity& similarity, Indices columns,
                                    Runtime& runtime) {
  require_points(columns, similarity.size(), "a column's index is out of range");
  const Similarity* const source = &similarity;
  if (const auto* points = dynamic_cast<const Points*>(source)) {
    if (points->traits().indexed) return kd_search(*points, columns, runtime);
    if (points->size() >= Points::kFew) return screen_search(*points, columns, runtime);
  } else if (const auto* sparse = dynamic_cast<const SparsePoints*>(source)) {
    return sparse_search(*sparse, columns, runtime);
  } else if (const auto* limited = dynamic_cast<const Limited*>(source)) {
    return limited_search(*limited, columns, runtime);
  } else if (const auto* graph = dynamic_cast<const Graph*>(source)) {
    return graph_search(*graph, columns);
  } else if (const auto* matrix = dynamic_cast<const StoredMatrix*>(source)) {
    return matrix_search(*matrix, columns, runtime);
  } else if (const auto* elsewhere = dynamic_cast<const MatrixSelection*>(source)) {
    return elsewhere->search(columns, runtime);
  }
  return scan_search(similarity, columns, runtime);
}

}  // namespace affinityprop
