#include "engine/monitor.hpp"

#include "common.hpp"

namespace affinityprop {

Monitor::Monitor(const Options& options)
    : options_(options), damping_(options.damping.value_or(0.9)) {
  require(damping_ >= 0 && damping_ < 1, "damping must be at least 0 and below 1");
  require(options.window.value_or(1) > 0, "convergence_iter must be at least 1");
  require(options.max_iterations.value_or(1) > 0, "max_iter must be at least 1");
  require(options.tolerance >= 0 && options.tolerance < kInfinity,
          "tol must be finite and not negative");
}

int Monitor::window() const {
  return options_.window.value_or(static_cast<int>(std::min(1e8, std::round(10 / (1 - damping_)))));
}

bool Monitor::has_iterations_left() const {
  return iteration_ < options_.max_iterations.value_or(20 * window());
}

Progress Monitor::record(const Decisions& decisions) {
  ++iteration_;
  stable_ = decisions.changed ? 1 : stable_ + 1;
  exemplars_ = decisions.exemplars;
  return {iteration_, exemplars_, decisions.changed, damping_, stable_, window()};
}

bool Monitor::exemplars_are_stable() const {
  return exemplars_ > 0 && stable_ >= window() && iteration_ > window();
}

}  // namespace affinityprop
