#include "messages/monitor.hpp"

#include <utility>

#include "base/common.hpp"

namespace affinityprop {
namespace {

constexpr double kLowestDamping = 0.5, kFirstDamping = 0.9, kHighestDamping = 0.975;

// Ages. Runs that settle by themselves have made their last flip by the age of patience. Near ties
// can drift for any length of time, and are given until the age of haste.
constexpr double kTransient = 1, kPatience = 5, kHaste = 8, kLimit = 20;

/// With this many flips for each candidate in a unit of age, the whole run is oscillating.
constexpr double kBroadOscillation = 0.1;

/// So many points, or this share of the candidates, are few.
constexpr Index kFewPoints = 16;
constexpr double kFewShare = 0.02;

/// So many new exemplars in one iteration are a tight group that flips as one.
constexpr Index kLockstep = 100;

/// scikit-learn's default. A limit that was chosen for it may leave no room for ours.
constexpr int kShortWindow = 15;

/// Lower than usual where the limit would not hold two default windows.
double first_damping(const Options& options) {
  const int limit = options.max_iterations.value_or(0);
  if (options.convergence != Convergence::automatic ||
      limit <= options.window.value_or(kShortWindow)) {
    return kFirstDamping;
  }
  return std::clamp(1 - 20.0 / limit, kLowestDamping, kFirstDamping);
}

}  // namespace

Monitor::Monitor(const Problem& problem, const Options& options)
    : options_(options),
      n_candidates_(static_cast<Index>(problem.candidates().size())),
      few_(std::max(kFewPoints, static_cast<Index>(kFewShare * n_candidates_))),
      least_exemplars_(problem.outside_offers().empty()),
      short_window_(options.window.value_or(kShortWindow)) {
  require(options.window.value_or(1) > 0, "convergence_iter must be at least 1");
  require(options.max_iterations.value_or(1) > 0, "max_iter must be at least 1");
  require(options.tolerance >= 0 && options.tolerance < kInfinity,
          "tol must be finite and not negative");
  set_damping(options.damping.value_or(first_damping(options)));
}

void Monitor::set_damping(double damping) {
  require(damping >= 0 && damping < 1, "damping must be at least 0 and below 1");
  damping_ = damping;
  default_window_ = static_cast<int>(std::min(1e8, std::round(10 / (1 - damping))));
  window_ = options_.window.value_or(default_window_);
}

Guidance Monitor::guidance() const { return {damping_, 10.0 * window_, age_ > kTransient}; }

bool Monitor::has_iterations_left() const {
  if (options_.max_iterations) return iteration_ < *options_.max_iterations;
  return age_ < kLimit - 1e-9 || iteration_ < 2.0 * window_;
}

Progress Monitor::record(const Decisions& decisions) {
  ++iteration_;
  stable_ = decisions.changed ? 1 : stable_ + 1;
  exemplars_before_ = std::exchange(last_, decisions).exemplars;
  has_paused_ = has_paused_ || is_stable_for(short_window_);
  const Progress progress = {iteration_, decisions.exemplars, decisions.changed, damping_, stable_,
                             window_};

  const double step = (1 - damping_) / 10;
  age_ += step;
  flips_ += decisions.changed;
  if ((damping_age_ += step) < 1) return progress;
  // The first unit holds the transient, so it takes two more to see flips that do not die down.
  const bool oscillates =
      age_ > 2.5 && flips_ > kBroadOscillation * n_candidates_ && 2 * flips_ > earlier_flips_;
  if (oscillates && !options_.damping) set_damping(std::min(kHighestDamping, (1 + damping_) / 2));
  earlier_flips_ = std::exchange(flips_, 0);
  damping_age_ = 0;
  return progress;
}

Monitor::Verdict Monitor::judge(const ColumnPass& columns, const RowOutput& rows) const {
  if (options_.convergence == Convergence::exemplars) {
    return is_stable_for(window_) ? Verdict::converged : Verdict::go_on;
  }
  if (is_stable_for(window_) && is_settled(columns, rows)) return Verdict::converged;
  if (iteration_ <= short_window_) return Verdict::go_on;
  if (is_beyond_messages(columns, rows)) return Verdict::leave_to_search;
  return iteration_ == options_.max_iterations ? judge_at_limit(columns, rows) : Verdict::go_on;
}

bool Monitor::is_stable_for(int iterations) const {
  return has_exemplars() && stable_ >= iterations && iteration_ > iterations;
}

bool Monitor::is_settled(const ColumnPass& columns, const RowOutput& rows) const {
  return last_.drifting == 0 && columns.choices_are_exemplars(rows);
}

bool Monitor::is_beyond_messages(const ColumnPass& columns, const RowOutput& rows) const {
  // Such a group swings between no exemplar and all for many windows, at n^2 messages a step.
  const Index gained = last_.exemplars - exemplars_before_;
  if (!options_.damping && age_ > kTransient && gained >= std::max(kLockstep, exemplars_before_)) {
    return true;
  }
  if (age_ < kPatience - 1e-9 || iteration_ % (default_window_ / 4) != 0) return false;
  // A higher damping is the remedy for this, and only the caller can apply it.
  if (options_.damping && n_candidates_ > few_ &&
      earlier_flips_ > kBroadOscillation * n_candidates_) {
    return false;
  }
  const Unsettled left = columns.unsettled(rows, default_window_ / 2);
  // With none left, the run is about to converge.
  if (left.all > 0 && left.all <= few_) return true;
  return age_ > kHaste && left.all > 0 &&
         left.flipping <= std::max<double>(few_, kBroadOscillation * n_candidates_);
}

/// The caller's limit fails only the runs that scikit-learn's rule would fail too.
Monitor::Verdict Monitor::judge_at_limit(const ColumnPass& columns, const RowOutput& rows) const {
  if (is_stable_for(short_window_) && is_settled(columns, rows)) return Verdict::converged;
  const bool has_few_flips =
      age_ > kTransient + 0.5 && columns.unsettled(rows, short_window_).flipping <= few_;
  return has_paused_ || has_few_flips ? Verdict::leave_to_search : Verdict::go_on;
}

}  // namespace affinityprop
