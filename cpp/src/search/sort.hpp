#pragma once

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// Sorts finite similarities into falling order, in linear time unless they are very uneven.
void sort_falling(std::vector<Hit>& hits);

}  // namespace affinityprop
