#pragma once

// The equations in the terms of kernels.hpp, and the loops over tracked entries. A group's lanes
// take one vector or several, called parts.

#include "messages/equations.hpp"
#include "messages/pruned/kernels.hpp"

namespace affinityprop {
namespace {

static_assert(kGroupRows == kSumLanes);

/// r(i,k) = g s(i,k) - M(i), for a column that has never won its row.
template <class V>
inline V plain_responsibility(V similarity, double gain, V mean_best) {
  return gain * similarity - mean_best;
}

/// What a bonus adds to max(0, r(i,k)).
inline Doubles added_support(Doubles bonus, Doubles similarity, double gain, Doubles mean_best) {
  return smaller(bonus, positive_part(plain_responsibility(similarity, gain, mean_best) + bonus));
}

/// A shortfall sinks by the part of r(i,k) that the column's surplus does not cover.
template <class V>
inline V sunk(V shortfall, V responsibility, V surplus, double sinking_rate) {
  return shortfall - sinking_rate * positive_part(responsibility - surplus);
}

/// a(i,k) + s(i,k), from B(k) and the stored shortfall.
template <class V>
inline V offer(V column_availability, V shortfall, double decay, V similarity) {
  return (column_availability + decay * shortfall) + similarity;
}

inline const double* surpluses_of(const Epoch& epoch, std::int32_t column) {
  return epoch.surpluses + std::int64_t{epoch.places[column]} * kEpoch;
}

/// A shortfall after an epoch's steps. They are a tracked entry's steps, bit for bit.
template <class V, class MeanBestAt, class SurplusAt>
AFFINITYPROP_INLINE V replay(V shortfall, V similarity, const Epoch& epoch, MeanBestAt&& mean_best,
                             SurplusAt&& surplus) {
  for (int step = 0; step < epoch.steps; ++step) {
    const V responsibility = plain_responsibility(similarity, epoch.gain[step], mean_best(step));
    shortfall = sunk(shortfall, responsibility, surplus(step), epoch.sinking_rate[step]);
  }
  return shortfall;
}

inline Doubles part_of(const Lanes& lanes, int at) { return widen(lanes.lane + at); }

inline Doubles part_of(const LaneIndices& lanes, int at) {
  return convert<Doubles>(load<HalfInts>(lanes.lane + at));
}

/// Joins the bits that `test(at)` gives for each part.
template <class Test>
AFFINITYPROP_INLINE unsigned lanes_where(Test&& test) {
  unsigned bits = 0;
  for (int at = 0; at < kGroupRows; at += kDoubles) bits |= test(at) << at;
  return bits;
}

constexpr unsigned kAllLanes = (1u << kGroupRows) - 1;

/// A part of a group's top two offers, held in registers for as long as it lives.
struct PartTops : TopTwo<Doubles> {
  PartTops(GroupOffers& offers, int at)
      : TopTwo{part_of(offers.first, at), part_of(offers.second, at), part_of(offers.column, at)},
        offers(offers),
        at(at) {}
  ~PartTops() {
    store(offers.first.lane + at, first);
    store(offers.second.lane + at, second);
    store(offers.column.lane + at, column);
  }

  GroupOffers& offers;
  int at;
};

/// What an engine knows of a part of some tracked entries, besides their messages.
struct EntryTerms {
  Doubles column, similarity, availability, surplus;
};

/// Applies the last column pass to tracked entries, and merges their offers in. `terms_of(j, at)`
/// gives their EntryTerms.
template <class Entries, class TermsOf>
AFFINITYPROP_INLINE void update_shortfalls(Entries* tracked, std::int32_t count,
                                           const Lanes& mean_best, const ColumnTerms terms,
                                           GroupOffers& offers, TermsOf&& terms_of) {
  for (int at = 0; at < kGroupRows; at += kDoubles) {
    PartTops tops(offers, at);
    const Doubles mean = part_of(mean_best, at);
    for (std::int32_t j = 0; j < count; ++j) {
      const EntryTerms entry = terms_of(j, at);
      const Doubles responsibility = plain_responsibility(entry.similarity, terms.last_gain, mean) +
                                     part_of(tracked[j].bonus, at);
      const Doubles shortfall = sunk(part_of(tracked[j].shortfall, at), responsibility,
                                     entry.surplus, terms.sinking_rate);
      store(tracked[j].shortfall.lane + at, shortfall);
      tops.consider(offer(entry.availability, shortfall, terms.decay, entry.similarity),
                    entry.column);
    }
  }
}

/// Updates a part of some tracked bonuses, and returns the support that they add.
inline Doubles update_bonus(Tracked& entries, int at, Doubles column, Doubles similarity,
                            const Lanes& mean_best, const ColumnTerms& terms,
                            const GroupOffers& offers) {
  const Doubles gained =
      where(column == part_of(offers.column, at), part_of(offers.lead, at), Doubles{});
  const Doubles bonus = terms.damping * part_of(entries.bonus, at) + gained;
  store(entries.bonus.lane + at, bonus);
  return added_support(bonus, similarity, terms.gain, part_of(mean_best, at));
}

}  // namespace
}  // namespace affinityprop
