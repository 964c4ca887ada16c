#pragma once

#include <memory>
#include <vector>

#include "affinityprop/neighbors.hpp"
#include "affinityprop/problem.hpp"

namespace affinityprop {

struct Relaxed {
  /// A net similarity that no clustering can beat.
  double upper_bound;
  /// How far each point is an exemplar where it may be one in part: about 0 to 1.
  std::vector<double> openings;
};

/// Approaches the linear relaxation of the problem; with `same_count`, over clusterings of as many
/// `exemplars`. Any exemplars give a true bound, and good ones give a tight one sooner.
Relaxed relax(const Problem& problem, std::vector<Index> exemplars, bool same_count = false,
              std::shared_ptr<Neighbors> neighbors = nullptr);

}  // namespace affinityprop
