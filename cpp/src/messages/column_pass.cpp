#include "messages/column_pass.hpp"

#include "base/common.hpp"
#include "messages/dense/dense.hpp"
#include "messages/equations.hpp"
#include "messages/support.hpp"

namespace affinityprop {
namespace {

/// One ulp would break ties too slowly.
constexpr double kTieNoise = 1e-9;
/// For a tie that the noise has failed to break.
constexpr double kLeastNudge = 1e-4;

double median_of_positive(std::vector<double> values, double fallback) {
  values.erase(std::remove(values.begin(), values.end(), 0.0), values.end());
  if (values.empty()) return fallback;
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  return values[values.size() / 2];
}

}  // namespace

ColumnPass::ColumnPass(const Problem& problem, std::uint64_t seed, std::optional<double> tolerance)
    : self_responsibility(problem.size()),
      self_availability(problem.size()),
      evidence(problem.size()),
      column_total(problem.size()),
      problem_(problem),
      seed_(seed),
      tolerance_(tolerance),
      preferences_(problem.preferences()),
      own_offer_(preferences_),
      stakes_(problem.size()),
      support_(padded(problem.size())),
      decisions_(problem.size()),
      is_observed_(problem.size()) {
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
  std::vector<double> options;
  double largest = 0;
  for (Index i = 0; i < problem_.size(); ++i) {
    const double best = best_similarity[i], preference = preferences_[i];
    if (best == -kInfinity && preference == -kInfinity) throw UnreachablePoint(i);
    const double option = options.emplace_back(std::abs(std::max(best, preference)));
    require(option <= kLargestMagnitude,
            "data has similarities beyond 1e250 in size, where messages overflow: rescale it");
    if (preference == -kInfinity) {
      largest = std::max(largest, option);
      continue;
    }
    const double size = std::max(option, std::abs(preference));
    largest = std::max(largest, size);
    stakes_[i] = std::min(std::abs(preference - best), size);
  }
  const double typical_option = median_of_positive(std::move(options), largest > 0 ? largest : 1);
  typical_stake_ = median_of_positive(stakes_, typical_option);
  typical_ = std::min(typical_option, typical_stake_);
  // Enough to make an exemplar of any point, whatever its other options.
  sole_option_lead_ = 4.0 * problem_.size() * std::max(largest, typical_option);

  for (Index k : problem_.candidates()) {
    const double noise = kTieNoise * (stakes_[k] > 0 ? stakes_[k] : typical_stake_);
    preferences_[k] -= std::max(noise, 0x1p-49 * std::abs(preferences_[k])) *
                       uniform(seed_, problem_.tie_ranks()[k]);
  }
}

Decisions ColumnPass::run(const RowOutput& rows, const Guidance& guidance) {
  if (!std::exchange(started_, true)) learn_scale(rows.rival);
  const std::size_t n = problem_.size();
  const std::size_t pieces = 4 * problem_.runtime().threads();
  const std::size_t grain = std::max<std::size_t>(2048, padded(static_cast<Index>(n / pieces)));
  std::vector<Decisions> parts((n - 1) / grain + 1);
  problem_.runtime().parallel_ranges(n, grain, [&](Index first, Index last) {
    sum_blocks(rows.support, first, last, support_.data());
    const Diagonal diagonal = {
        preferences_.data(), rows.rival.data(),          support_.data(),
        is_observed_.data(), self_responsibility.data(), self_availability.data(),
        column_total.data(), own_offer_.data(),          evidence.data()};
    constexpr Index kPiece = 512;
    double before[kPiece];
    Index eventful[kPiece + kFoundPadding];
    Decisions decisions;
    for (; first < last; first += kPiece) {
      const Index end = std::min(last, first + kPiece);
      std::copy(evidence.begin() + first, evidence.begin() + end, before);
      const DiagonalCounts counts = message_kernels().update_diagonal(
          diagonal, first, end, {guidance.damping, sole_option_lead_, guidance.horizon}, eventful);
      decisions.exemplars += counts.exemplars;
      decisions.changed += counts.changed;
      if (guidance.counts_flips) {
        for (Index k : Indices(eventful, counts.eventful)) {
          decisions.drifting += observe(k, before[k - first], guidance);
        }
      } else {
        decisions.drifting += counts.threatening;
      }
      for (Index k = first; tolerance_ && k < end; ++k) {
        decisions.unsteady += !is_steady(before[k - first], evidence[k], *tolerance_, typical_);
      }
    }
    parts[(last - 1) / grain] = decisions;
  });
  last_damping_ = guidance.damping;
  Decisions all;
  for (const Decisions& part : parts) {
    all.exemplars += part.exemplars;
    all.changed += part.changed;
    all.drifting += part.drifting;
    all.unsteady += part.unsteady;
  }
  return all;
}

bool ColumnPass::observe(Index k, double before, const Guidance& guidance) {
  const double after = evidence[k];
  const bool threatens = is_threatening(before, after, guidance.horizon);
  Decision& decision = decisions_[k];
  decision.observe(before, after, threatens);
  is_observed_[k] = decision.needs_every_step();
  const bool flipped = (after > 0) != (before > 0);
  if (guidance.nudges && flipped && decision.flips >= Decision::kRestlessFlips) nudge(k);
  if (guidance.reinforces && decision.is_threatening && !decision.circles()) {
    const double push = decision.next_push(std::abs(after - before), least_nudge(k));
    preferences_[k] += after > 0 ? push : -push;
    has_nudged_ = true;
  }
  own_offer_[k] = self_availability[k] + preferences_[k];
  return threatens && !decision.circles();
}

double ColumnPass::least_nudge(Index k) const {
  return kLeastNudge * std::max(stakes_[k], typical_stake_);
}

void ColumnPass::nudge(Index k) {
  const double share = 1 + uniform(seed_ + decisions_[k].flips + 1, problem_.tie_ranks()[k]);
  has_nudged_ = true;
  preferences_[k] -= share * decisions_[k].next_nudge(least_nudge(k));
}

void ColumnPass::nudge_stray_choices(const RowOutput& rows) {
  std::vector<bool> is_done(problem_.size());
  for (Index k : rows.choice) {
    if (evidence[k] > 0 || is_done[k]) continue;
    is_done[k] = true;
    nudge(k);
  }
}

bool ColumnPass::choices_are_exemplars(const RowOutput& rows) const {
  return std::all_of(rows.choice.begin(), rows.choice.end(),
                     [&](Index k) { return evidence[k] > 0; });
}

}  // namespace affinityprop
