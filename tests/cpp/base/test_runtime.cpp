#include <algorithm>
#include <cfenv>
#include <chrono>
#include <thread>

#include "affinityprop/runtime.hpp"
#include "check.hpp"

TEST(all_threads_round_as_the_caller_does) {
  affinityprop::Runtime runtime(2);
  // The pool's threads start in the first round, and so in its mode.
  for (int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::vector<int> seen(16);
    std::fesetround(mode);
    runtime.parallel_for(seen.size(), [&](std::size_t task, int) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      seen[task] = std::fegetround();
    });
    std::fesetround(FE_TONEAREST);
    CHECK(std::count(seen.begin(), seen.end(), mode) == 16);
  }
}
