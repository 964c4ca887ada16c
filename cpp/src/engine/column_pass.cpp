#include "engine/column_pass.hpp"

#include "common.hpp"
#include "engine/dense.hpp"
#include "engine/support.hpp"
#include "kernels/rules.hpp"

namespace affinityprop {
namespace {

/// One ulp would break ties too slowly.
constexpr double kTieNoise = 1e-9;
/// For a tie that the noise has failed to break.
constexpr double kLeastNudge = 1e-4;

}  // namespace

ColumnPass::ColumnPass(const Problem& problem, std::uint64_t seed, double tolerance)
    : self_responsibility(problem.size()),
      self_availability(problem.size()),
      evidence(problem.size()),
      column_total(problem.size()),
      problem_(problem),
      seed_(seed),
      tolerance_(tolerance),
      preferences_(problem.preferences()),
      own_offer_(preferences_),
      support_(padded(problem.size())),
      decisions_(problem.size()) {
  // A barred point makes no offers, not even in the first iteration.
  for (Index k = 0; k < problem.size(); ++k) {
    if (preferences_[k] == -kInfinity) column_total[k] = -kInfinity;
  }
}

RowInput ColumnPass::input(double damping) const {
  return {column_total.data(), own_offer_.data(), last_damping_, damping, sole_option_lead_};
}

/// The first iteration's rivals are the rows' best similarities, so the scale costs no extra pass.
void ColumnPass::learn_scale(const std::vector<double>& best_similarity) {
  std::vector<double> sizes;
  double largest = 0;
  for (Index i = 0; i < problem_.size(); ++i) {
    const double best = best_similarity[i], preference = preferences_[i];
    const double option = std::max(best, preference);
    if (option == -kInfinity) throw UnreachablePoint(i);
    require(std::abs(option) <= kLargestMagnitude,
            "data has similarities beyond 1e250 in size, where messages overflow: rescale it");
    if (option != 0) sizes.push_back(std::abs(option));
    largest = std::max({largest, std::abs(option), preference > -kInfinity ? -preference : 0});
  }
  if (sizes.empty()) sizes.push_back(largest > 0 ? largest : 1);
  std::nth_element(sizes.begin(), sizes.begin() + sizes.size() / 2, sizes.end());
  typical_ = sizes[sizes.size() / 2];
  // Enough to make an exemplar of any point, whatever its other options.
  sole_option_lead_ = 4.0 * problem_.size() * std::max(largest, typical_);

  for (Index k : problem_.candidates()) {
    double size = std::abs(preferences_[k]);
    if (size == 0) size = best_similarity[k] > 0 ? best_similarity[k] : typical_;
    preferences_[k] -= kTieNoise * size * uniform(seed_, problem_.tie_ranks()[k]);
  }
}

Decisions ColumnPass::run(const RowOutput& rows, const Guidance& guidance) {
  const double damping = guidance.damping;
  if (!std::exchange(started_, true)) learn_scale(rows.rival);
  const std::size_t n = problem_.size();
  const std::size_t pieces = 8 * problem_.runtime().threads();
  const std::size_t grain = std::max<std::size_t>(1024, padded(static_cast<Index>(n / pieces)));
  std::vector<Decisions> parts((n - 1) / grain + 1);
  problem_.runtime().parallel_ranges(n, grain, [&](Index first, Index last) {
    sum_blocks(rows.support, first, last, support_.data());
    Decisions decisions;
    for (Index k = first; k < last; ++k) {
      const double preference = preferences_[k], before = evidence[k];
      const double rival = rows.rival[k];
      const double target = is_no_option(rival) ? sole_option_lead_ : preference - rival;
      self_responsibility[k] = damp(self_responsibility[k], target, damping);
      self_availability[k] = damp(self_availability[k], support_[k], damping);
      column_total[k] = self_responsibility[k] + support_[k];
      const double after = evidence[k] = self_responsibility[k] + self_availability[k];
      const double approach = after > 0 ? before - after : after - before;
      decisions.exemplars += after > 0;
      decisions.changed += (after > 0) != (before > 0);
      const bool threatens = guidance.horizon * approach > std::abs(after);
      Decision& decision = decisions_[k];
      if (guidance.counts_flips &&
          (threatens || (after > 0) != (before > 0) || decision.has_past())) {
        decision.observe(before, after, threatens);
        if (guidance.nudges && decision.is_restless()) nudge(k);
      }
      own_offer_[k] = self_availability[k] + preferences_[k];
      decisions.drifting += threatens && !decision.circles();
      decisions.unsteady += !is_steady(before, after, tolerance_, typical_);
    }
    parts[first / grain] = decisions;
  });
  last_damping_ = damping;
  Decisions all;
  for (const Decisions& part : parts) {
    all.exemplars += part.exemplars;
    all.changed += part.changed;
    all.drifting += part.drifting;
    all.unsteady += part.unsteady;
  }
  return all;
}

void ColumnPass::nudge(Index k) {
  const double least = kLeastNudge * std::max(std::abs(problem_.preferences()[k]), typical_);
  const double share = 1 + uniform(seed_ + decisions_[k].flips + 1, problem_.tie_ranks()[k]);
  preferences_[k] -= share * decisions_[k].next_nudge(least);
}

void ColumnPass::nudge_stray_choices(const RowOutput& rows) {
  std::vector<bool> is_done(problem_.size());
  for (Index k : rows.choice) {
    if (evidence[k] > 0 || is_done[k]) continue;
    is_done[k] = true;
    nudge(k);
  }
}

bool ColumnPass::has_nudged() const {
  return std::any_of(decisions_.begin(), decisions_.end(),
                     [](const Decision& d) { return d.nudge > 0; });
}

bool ColumnPass::choices_are_exemplars(const RowOutput& rows) const {
  return std::all_of(rows.choice.begin(), rows.choice.end(),
                     [&](Index k) { return evidence[k] > 0; });
}

}  // namespace affinityprop
