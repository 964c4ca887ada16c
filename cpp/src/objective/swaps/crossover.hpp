#pragma once

#include "objective/swaps/voters.hpp"

namespace affinityprop {

/// The exemplars of `base`, but for the regions where `other` has better ones, if they are as many
/// in all. Both have the same rows. Such a trade may pay though none of its single swaps does.
std::vector<Index> cross(const Costs& costs, const Voters& base, const Voters& other);

}  // namespace affinityprop
