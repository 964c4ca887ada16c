#pragma once

#include "pipeline/job.hpp"

namespace affinityprop {

/// Restates a solution of `problem` in the rows of the source, apart from its preference.
Clustering in_rows(const Rows& rows, const Distinct& points, const Problem& problem,
                   Solution solution, const ClusterOptions& options);

}  // namespace affinityprop
