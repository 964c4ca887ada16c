#pragma once

#include <algorithm>
#include <vector>

namespace affinityprop {

/// Of an even number of values, the upper one. There must be some.
template <class T>
T median(std::vector<T> values) {
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  return values[values.size() / 2];
}

}  // namespace affinityprop
