#include "messages/column_pass.hpp"

#include "base/common.hpp"
#include "messages/equations.hpp"
#include "messages/kernels.hpp"
#include "messages/support.hpp"

namespace affinityprop {
namespace {

/// One ulp would break ties too slowly.
constexpr double kTieNoise = 1e-9;

constexpr Index kPiece = 512;

double median_of_positive(std::vector<double> values, double fallback) {
  values.erase(std::remove(values.begin(), values.end(), 0.0), values.end());
  if (values.empty()) return fallback;
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  return values[values.size() / 2];
}

}  // namespace

ColumnPass::ColumnPass(const Problem& problem, const Options& options)
    : self_responsibility(problem.size()),
      self_availability(problem.size()),
      evidence(problem.size()),
      problem_(problem),
      seed_(options.seed),
      components_(problem, options.convergence == Convergence::automatic && !options.keep_messages),
      preferences_(problem.preferences()),
      column_total_(problem.size()),
      own_offer_(preferences_),
      support_(padded(problem.size())),
      decisions_(problem.size()),
      is_approaching_(problem.size()) {
  if (options.convergence == Convergence::criterion) tolerance_ = options.tolerance;
  // A barred point makes no offers, not even in the first iteration.
  for (Index k = 0; k < problem.size(); ++k) {
    if (preferences_[k] == -kInfinity) column_total_[k] = -kInfinity;
  }
}

RowInput ColumnPass::input(double damping) const {
  return {column_total_.data(), own_offer_.data(),           last_damping_, damping,
          sole_option_lead_,    components_.stopped_groups()};
}

/// The first iteration's rivals are the rows' best similarities, so the scale costs no extra pass.
void ColumnPass::learn_scale(const std::vector<double>& best_similarity) {
  // How much rides on each decision. A constant added to all similarities leaves it as it is.
  std::vector<double> stakes(problem_.size()), options(problem_.size());
  double largest = 0;
  for (Index i = 0; i < problem_.size(); ++i) {
    const double best = best_similarity[i], preference = preferences_[i];
    if (best == -kInfinity && preference == -kInfinity) throw UnreachablePoint(i);
    double size = options[i] = std::abs(std::max(best, preference));
    require(size <= kLargestMagnitude,
            "data has similarities beyond 1e250 in size, where messages overflow: rescale it");
    if (preference > -kInfinity) {
      size = std::max(size, std::abs(preference));
      stakes[i] = std::min(std::abs(preference - best), size);
    }
    largest = std::max(largest, size);
  }
  const double typical_option = median_of_positive(std::move(options), largest > 0 ? largest : 1);
  const double typical_stake = median_of_positive(stakes, typical_option);
  typical_ = std::min(typical_option, typical_stake);
  // Enough to make an exemplar of any point, whatever its other options.
  sole_option_lead_ = 4.0 * problem_.size() * std::max(largest, typical_option);

  for (Index k : problem_.candidates()) {
    const double noise = kTieNoise * (stakes[k] > 0 ? stakes[k] : typical_stake);
    preferences_[k] -= std::max(noise, 0x1p-49 * std::abs(preferences_[k])) *
                       uniform(seed_, problem_.tie_ranks()[k]);
  }
}

Decisions ColumnPass::run(const RowOutput& rows, const Guidance& guidance) {
  if (iteration_++ == 0) learn_scale(rows.rival);
  last_damping_ = guidance.damping;
  const Index n = problem_.size();
  if (n <= kColumnsPerTask) return run(rows, guidance, {0, n});

  const std::size_t grain =
      std::max<std::size_t>(kColumnsPerTask, padded(n / (4 * problem_.runtime().threads())));
  std::vector<Decisions> parts((n - 1) / grain + 1);
  problem_.runtime().parallel_ranges(n, grain, [&](Index first, Index last) {
    parts[first / grain] = run(rows, guidance, {first, last});
  });
  Decisions all = {stopped_exemplars_};
  for (const Decisions& part : parts) {
    all.exemplars += part.exemplars;
    all.changed += part.changed;
    all.drifting += part.drifting;
    all.unsteady += part.unsteady;
  }
  return all;
}

Decisions ColumnPass::run(const RowOutput& rows, const Guidance& guidance, Range range) {
  sum_blocks(rows.support, range.first, range.last, support_.data());
  Decisions decisions;
  components_.for_running(range, [&](Index first, Index last) {
    for (; first < last; first += kPiece) {
      update(rows, guidance, {first, std::min(last, first + kPiece)}, decisions);
    }
  });
  return decisions;
}

void ColumnPass::update(const RowOutput& rows, const Guidance& guidance, Range piece,
                        Decisions& decisions) {
  const Diagonal diagonal = {
      preferences_.data(),    rows.rival.data(),          support_.data(),
      is_approaching_.data(), self_responsibility.data(), self_availability.data(),
      column_total_.data(),   own_offer_.data(),          evidence.data()};
  const auto [first, last] = piece;
  double before[kPiece];
  Index eventful[kPiece + kFoundPadding];
  const DiagonalCounts counts = column_kernels().update_diagonal(
      diagonal, first, last, {guidance.damping, sole_option_lead_, guidance.horizon}, before,
      eventful);
  decisions.exemplars += counts.exemplars;
  decisions.changed += counts.changed;
  if (guidance.follows_decisions) {
    for (Index k : Indices(eventful, counts.eventful)) {
      const double was = before[k - first], is = evidence[k];
      decisions.drifting +=
          decisions_[k].observe(iteration_, was, is, is_threatening(was, is, guidance.horizon));
      is_approaching_[k] = decisions_[k].is_approaching;
    }
  } else {
    decisions.drifting += counts.threatening;
    for (Index k : Indices(eventful, components_.are_several() ? counts.eventful : 0)) {
      if ((before[k - first] > 0) != (evidence[k] > 0)) decisions_[k].last_flip = iteration_;
    }
  }
  for (Index k = first; tolerance_ && k < last; ++k) {
    decisions.unsteady += !is_steady(before[k - first], evidence[k], *tolerance_, typical_);
  }
}

bool ColumnPass::chooses_exemplar(const RowOutput& rows, Index point) const {
  return rows.choice[point] == RowOutput::kOutside || evidence[rows.choice[point]] > 0;
}

bool ColumnPass::choices_are_exemplars(const RowOutput& rows) const {
  bool all = true;
  components_.for_running({0, problem_.size()}, [&](Index first, Index last) {
    for (Index i = first; all && i < last; ++i) all = chooses_exemplar(rows, i);
  });
  return all;
}

void ColumnPass::stop_settled_components(const RowOutput& rows, int window) {
  if (!components_.are_several()) return;
  components_.stop([&](Range component) {
    Index exemplars = 0;
    for (Index k = component.first; k < component.last; ++k) {
      const Decision& decision = decisions_[k];
      if (decision.last_flip > iteration_ - window || decision.last_drift == iteration_ ||
          !chooses_exemplar(rows, k)) {
        return false;
      }
      exemplars += evidence[k] > 0;
    }
    stopped_exemplars_ += exemplars;
    return true;
  });
}

Unsettled ColumnPass::unsettled(const RowOutput& rows, int iterations) const {
  const int since = std::max(iteration_ - iterations, 0);
  std::vector<bool> is_stray(problem_.size());
  Unsettled counts;
  components_.for_running({0, problem_.size()}, [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      if (!chooses_exemplar(rows, i)) is_stray[rows.choice[i]] = true;
    }
    for (Index k = first; k < last; ++k) {
      const bool flips = decisions_[k].last_flip > since;
      counts.flipping += flips;
      counts.all += flips || decisions_[k].last_drift > since || is_stray[k];
    }
  });
  return counts;
}

}  // namespace affinityprop
