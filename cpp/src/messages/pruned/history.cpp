#include "messages/pruned/history.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

/// A term of this weight is well below the rounding of a new one.
constexpr double kLeastWeight = 0x1p-56;

/// A safe exemplar's availability decays, so that M is a mix of 1, fade and step * fade. The rise
/// goes from 0 to 1 over the epoch, and the bend from 0 to 1 in its middle and back.
void draw_curves(Epoch& epoch) {
  constexpr int kLast = kEpoch - 1;
  const double* const fade = epoch.fade;
  for (int step = 0; step < kEpoch; ++step) {
    epoch.rise[step] = (1 - fade[step]) / (1 - fade[kLast]);
    epoch.bend[step] = step * fade[step] - epoch.rise[step] * kLast * fade[kLast];
  }
  const double middle = epoch.bend[kEpoch / 2];
  for (double& bend : epoch.bend) bend = middle > 0 ? bend / middle : 0;
}

}  // namespace

ColumnHistory::ColumnHistory(const Problem& problem, bool keeps_past)
    : keeps_past_(keeps_past),
      memory_(problem.runtime(), "its messages", kListAdvice),
      places_(problem.size()),
      surpluses_(new double[(problem.size() + std::size_t{1}) * kEpoch]) {
  std::fill_n(surpluses_.get(), kEpoch, 0.0);
  present_.places = places_.data();
  present_.surpluses = surpluses_.get();
}

void ColumnHistory::advance(const ColumnTerms& terms, double last_damping) {
  if (ends_epoch() && keeps_past_) {
    present_.last_fade *= last_damping;
    keep_present();
  }
  if (terms.rescale != 1) {
    for (double& rate : present_.sinking_rate) rate *= terms.rescale;
    for (Past& past : past_) {
      for (double& rate : past.epoch.sinking_rate) rate *= terms.rescale;
    }
  }
  while (!past_.empty() && terms.decay * past_[0].epoch.sinking_rate[kEpoch - 1] < kLeastWeight) {
    memory_.add(-past_[0].bytes());
    past_.pop_front();
    ++first_;
  }

  // Before the first iteration there is no column pass to put on record.
  const int step = present_.steps % kEpoch;
  if (terms.last_gain > 0) present_.steps = step + 1;
  present_.gain[step] = terms.last_gain;
  present_.sinking_rate[step] = terms.sinking_rate;
  present_.last_fade = present_.fade[step] = step ? present_.last_fade * last_damping : 1;
  if (!keeps_past_) return;

  if (ends_epoch()) draw_curves(present_);
  fades_.assign(past_.size() + 1, present_.last_fade * terms.damping);
  for (std::size_t j = past_.size(); j-- > 0;) fades_[j] = past_[j].epoch.last_fade * fades_[j + 1];
}

void ColumnHistory::record(Index first, Index last, Indices with_surplus, const double* totals) {
  const int step = std::max(present_.steps - 1, 0);
  if (step == 0) std::fill(places_.begin() + first, places_.begin() + last, 0);
  for (Index k : with_surplus) {
    double* const surpluses = &surpluses_[(k + std::size_t{1}) * kEpoch];
    if (places_[k] == 0) std::fill_n(surpluses, kEpoch, 0.0);
    places_[k] = k + 1;
    surpluses[step] = totals[k];
  }
}

void ColumnHistory::keep_present() {
  const std::size_t n = places_.size(),
                    count = n + 1 - std::count(places_.begin(), places_.end(), 0);
  memory_.add(static_cast<double>(n * sizeof(Index) + count * kEpoch * sizeof(double)));
  Past& past = past_.emplace_back(
      Past{present_, std::vector<Index>(n), std::vector<double>(count * kEpoch)});
  Index place = 0;
  for (std::size_t k = 0; k < n; ++k) {
    if (places_[k] == 0) continue;
    past.places[k] = ++place;
    std::copy_n(&surpluses_[(k + 1) * kEpoch], kEpoch,
                &past.surpluses[std::size_t(place) * kEpoch]);
  }
  past.epoch.places = past.places.data();
  past.epoch.surpluses = past.surpluses.data();
}

void RowHistory::keep(const MeanBest& mean_best, const ColumnHistory& columns, double ceiling) {
  while (!past_.empty() && past_[0].number < columns.first()) {
    bytes_ -= past_[0].bytes();
    past_.erase(past_.begin());
  }
  const auto is_above = [&](const Lanes& step) {
    return *std::min_element(step.lane, step.lane + kGroupRows) >= ceiling;
  };
  if (std::all_of(mean_best.past, mean_best.past + kEpoch, is_above)) return;
  Lanes packed[kPackedSteps];
  const bool fits = group_kernels().pack(columns.present(), mean_best.past, packed);
  const int steps = fits ? kPackedSteps : kEpoch;
  past_.push_back(
      {std::unique_ptr<double[]>(new double[steps * kGroupRows]), columns.number(), steps});
  std::memcpy(past_.back().mean_best.get(), fits ? packed : mean_best.past, steps * sizeof(Lanes));
  bytes_ += past_.back().bytes();
}

void RowHistory::replay(const MeanBest& mean_best, const ColumnHistory& columns, int since,
                        Index column, const Lanes& similarity, Tracked& entries) const {
  const auto replay = group_kernels().replay;
  if (since < columns.first()) entries.bonus = {};
  since = std::max(since, columns.first());
  const auto skip_to = [&](int number) {
    for (; since < number; ++since) {
      for (double& bonus : entries.bonus.lane) bonus *= columns.past(since).last_fade;
    }
  };
  for (const Past& past : past_) {
    if (past.number < since) continue;
    skip_to(past.number);
    replay(columns.past(since++), past.mean_best.get(), past.steps == kPackedSteps, column,
           similarity, entries);
  }
  skip_to(columns.number());
  replay(columns.present(), reinterpret_cast<const double*>(mean_best.past), false, column,
         similarity, entries);
}

}  // namespace affinityprop
