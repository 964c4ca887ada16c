#pragma once

#include <memory>
#include <vector>

#include "affinityprop/neighbors.hpp"
#include "affinityprop/problem.hpp"

namespace affinityprop {

/// A net similarity that no clustering can beat or, with `same_count`, none with as many clusters
/// as `exemplars`. Any exemplars give a true bound; good ones give a tight one sooner.
double upper_bound(const Problem& problem, std::vector<Index> exemplars, bool same_count = false,
                   std::shared_ptr<Neighbors> neighbors = nullptr);

}  // namespace affinityprop
