#pragma once

#include <cstdint>
#include <vector>

#include "affinityprop/runtime.hpp"
#include "affinityprop/types.hpp"

namespace affinityprop {

/// Compressed sparse rows, with each row's columns in rising order.
struct SparseRows {
  std::vector<std::int64_t> offsets;
  std::vector<Index> indices;
  std::vector<double> values;
};

/// The graph on `size` points that links each `rows[j]` to `columns[j]`, and back unless
/// `directed`. A link that is listed more than once keeps its largest value.
SparseRows graph_of_pairs(Indices rows, Indices columns, Span<double> values, Index size,
                          bool directed, Runtime& runtime);

}  // namespace affinityprop
