#pragma once

#include <memory>
#include <vector>

#include "affinityprop/neighbors.hpp"
#include "affinityprop/problem.hpp"

namespace affinityprop {

/// Adds, drops and swaps exemplars until no single such move raises the net similarity. Give
/// `neighbors` to reuse lists.
std::vector<Index> local_search(const Problem& problem, std::vector<Index> exemplars,
                                std::shared_ptr<Neighbors> neighbors = nullptr);

}  // namespace affinityprop
