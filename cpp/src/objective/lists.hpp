#pragma once

#include "affinityprop/neighbors.hpp"
#include "base/common.hpp"

namespace affinityprop {

/// The caller's lists, checked, or else new ones.
inline std::shared_ptr<Neighbors> lists_for(const Problem& problem,
                                            std::shared_ptr<Neighbors> neighbors) {
  if (!neighbors) return std::make_shared<Neighbors>(problem);
  require(neighbors->serves(problem), "neighbors were made for another problem");
  return neighbors;
}

}  // namespace affinityprop
