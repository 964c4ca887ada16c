#pragma once

#include <cstdlib>
#include <random>

#include "check.hpp"

/// Calls `body(random, seed)` for one in `share` of the cases, whose number AFFINITYPROP_STRESS
/// sets.
template <class Body>
void for_all_seeds(Body&& body, unsigned share = 1) {
  const char* wanted = std::getenv("AFFINITYPROP_STRESS");
  for (unsigned seed = 0; seed < (wanted ? std::stoul(wanted) : 150); seed += share) {
    context = "seed " + std::to_string(seed);
    std::mt19937 random(seed);
    body(random, seed);
  }
}
