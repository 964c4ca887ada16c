#include "messages/monitor.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

constexpr double kFirstDamping = 0.9, kHighestDamping = 0.975;

// Ages, in units of 10 / (1 - damping) iterations. Runs that settle by themselves have made their
// last flip by the age of patience. Among thousands of clusters a few near ties drift on for any
// length of time, and from the age of haste they are made to keep their sides.
constexpr double kTransient = 1, kPatience = 5, kHaste = 8, kLimit = 20;

/// With this many flips for each candidate in a unit of age, the whole run is oscillating.
constexpr double kBroadOscillation = 0.1;

}  // namespace

Monitor::Monitor(const Options& options, Index n_candidates)
    : options_(options),
      n_candidates_(n_candidates),
      damping_(options.damping.value_or(kFirstDamping)) {
  require(damping_ >= 0 && damping_ < 1, "damping must be at least 0 and below 1");
  require(options.window.value_or(1) > 0, "convergence_iter must be at least 1");
  require(options.max_iterations.value_or(1) > 0, "max_iter must be at least 1");
  require(options.tolerance >= 0 && options.tolerance < kInfinity,
          "tol must be finite and not negative");
}

int Monitor::window() const {
  return options_.window.value_or(static_cast<int>(std::min(1e8, std::round(10 / (1 - damping_)))));
}

Guidance Monitor::guidance() const {
  const bool is_ours = !options_.damping && options_.convergence == Convergence::automatic;
  return {damping_, 10.0 * window(), age_ > kTransient, is_ours && age_ > kPatience,
          is_ours && age_ > kHaste};
}

bool Monitor::has_iterations_left() const {
  if (options_.max_iterations) return iteration_ < *options_.max_iterations;
  return age_ < kLimit - 1e-9 || iteration_ < 2.0 * window();
}

Progress Monitor::record(const Decisions& decisions) {
  ++iteration_;
  stable_ = decisions.changed ? 1 : stable_ + 1;
  exemplars_ = decisions.exemplars;
  const Progress progress = {iteration_, exemplars_, decisions.changed,
                             damping_,   stable_,    window()};

  const double step = (1 - damping_) / 10;
  age_ += step;
  flips_ += decisions.changed;
  if ((damping_age_ += step) < 1) return progress;
  // The first unit holds the transient, so it takes two more to see flips that do not die down.
  const bool oscillates =
      age_ > 2.5 && flips_ > kBroadOscillation * n_candidates_ && 2 * flips_ > earlier_flips_;
  if (oscillates && !options_.damping) damping_ = std::min(kHighestDamping, (1 + damping_) / 2);
  earlier_flips_ = std::exchange(flips_, 0);
  damping_age_ = 0;
  return progress;
}

bool Monitor::exemplars_are_stable() const {
  return exemplars_ > 0 && stable_ >= window() && iteration_ > window();
}

bool Monitor::is_stuck() const {
  const int pause = static_cast<int>(5 / (1 - damping_));
  if (guidance().reinforces) return iteration_ % (pause / 2) == 0;
  return guidance().nudges && stable_ > 2 * pause && stable_ % pause == 0;
}

}  // namespace affinityprop
