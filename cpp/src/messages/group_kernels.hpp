#pragma once

// The inner loops of the pruned engine. A group's lanes take one vector or several, called parts.

#include "messages/equations.hpp"

namespace affinityprop {
namespace {

static_assert(kGroupRows == kSumLanes);

inline Doubles part_of(const Lanes& lanes, int at) { return widen(lanes.lane + at); }

inline Doubles part_of(const LaneIndices& lanes, int at) {
  return __builtin_convertvector(load<HalfInts>(lanes.lane + at), Doubles);
}

/// Joins the bits that `test(at)` gives for each part.
template <class Test>
inline unsigned lanes_where(Test&& test) {
  unsigned bits = 0;
  for (int at = 0; at < kGroupRows; at += kDoubles) bits |= test(at) << at;
  return bits;
}

/// A part of a group's top two offers, held in registers for as long as it lives.
struct PartTops : LaneTops {
  PartTops(GroupOffers& offers, int at)
      : LaneTops{part_of(offers.first, at), part_of(offers.second, at), part_of(offers.column, at)},
        offers(offers),
        at(at) {}
  ~PartTops() {
    store(offers.first.lane + at, first);
    store(offers.second.lane + at, second);
    store(offers.column.lane + at, place);
  }

  GroupOffers& offers;
  int at;
};

/// Applies the last column pass to a part of some tracked entries, and returns their offers.
template <class Tracked>
inline Doubles tracked_offer(Tracked& entry, int at, Doubles similarity, Doubles mean_best,
                             Doubles availability, Doubles surplus, const ColumnTerms& terms) {
  const Doubles responsibility =
      plain_responsibility(similarity, terms.last_gain, mean_best) + part_of(entry.bonus, at);
  const Doubles shortfall =
      updated_shortfall(part_of(entry.shortfall, at), responsibility, surplus, terms.sinking_rate);
  store(entry.shortfall.lane + at, shortfall);
  return offer(availability, shortfall, terms.decay, similarity);
}

/// What a bonus adds to max(0, r(i,k)).
inline Doubles added_support(Doubles bonus, Doubles similarity, double gain, Doubles mean_best) {
  return smaller(bonus, positive_part(plain_responsibility(similarity, gain, mean_best) + bonus));
}

/// Updates a part of some bonuses, and returns the support that they add.
inline Doubles bonus_support(Lanes& bonuses, int at, Doubles column, Doubles similarity,
                             const Lanes& mean_best, const ColumnTerms& terms,
                             const GroupOffers& offers) {
  const Doubles gained =
      column == part_of(offers.column, at) ? part_of(offers.lead, at) : Doubles{};
  const Doubles bonus = terms.damping * part_of(bonuses, at) + gained;
  store(bonuses.lane + at, bonus);
  return added_support(bonus, similarity, terms.gain, part_of(mean_best, at));
}

void open(const double* own_offers, int size, const Window& window, MeanBest& mean_best,
          GroupOffers& offers) {
  Lanes padded;
  if (size < kGroupRows) {
    for (int lane = 0; lane < kGroupRows; ++lane) {
      padded.lane[lane] = lane < size ? own_offers[lane] : kInf;
    }
    own_offers = padded.lane;
  }
  for (int at = 0; at < kGroupRows; at += kDoubles) {
    store(offers.first.lane + at, widen(own_offers + at));
    store(offers.second.lane + at, lane_numbers() + at < size ? all(-kInf) : all(kInf));
    store(offers.column.lane + at, all(double{kSelf}));
  }
  if (window.steps) mean_best.past[window.steps - 1] = mean_best.now;
}

void choose(GroupOffers& offers, int size, double damping, double sole_option_lead,
            Lanes& mean_best, double* rivals) {
  Lanes rival;
  for (int at = 0; at < kGroupRows; at += kDoubles) {
    const Doubles first = part_of(offers.first, at), second = part_of(offers.second, at);
    store(mean_best.lane + at, damp(part_of(mean_best, at), first, damping));
    store(offers.lead.lane + at,
          (1 - damping) * (first - runner_up(first, second, sole_option_lead)));
    store(rival.lane + at, part_of(offers.column, at) == kSelf ? second : first);
  }
  if (size == kGroupRows) return static_cast<void>(__builtin_memcpy(rivals, &rival, sizeof rival));
  for (int lane = 0; lane < size; ++lane) rivals[lane] = rival.lane[lane];
}

// The kernels copy their arguments, so that the compiler knows that no store changes them.

void tracked_offers(TrackedSlot* tracked, std::int32_t count, const Lanes& mean_best,
                    const ColumnTerms& given_terms, GroupOffers& offers) {
  const ColumnTerms terms = given_terms;
  for (int at = 0; at < kGroupRows; at += kDoubles) {
    PartTops tops(offers, at);
    for (TrackedSlot* slot = tracked; slot != tracked + count; ++slot) {
      const std::int32_t* const columns = slot->column.lane + at;
      tops.consider(
          tracked_offer(*slot, at, part_of(slot->similarity, at), part_of(mean_best, at),
                        gather(terms.availability, columns), gather(terms.surplus, columns), terms),
          part_of(slot->column, at));
    }
  }
}

void tracked_support(TrackedSlot* tracked, std::int32_t count, const Lanes& mean_best,
                     const ColumnTerms& given_terms, const GroupOffers& offers, Lanes* added) {
  const ColumnTerms terms = given_terms;
  for (TrackedSlot* slot = tracked; slot != tracked + count; ++slot, ++added) {
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      store(added->lane + at,
            bonus_support(slot->bonus, at, part_of(slot->column, at), part_of(slot->similarity, at),
                          mean_best, terms, offers));
    }
  }
}

std::int32_t find_listed(ListView list, const double* offsets, double highest, double floor,
                         std::int32_t* const found) {
  std::int32_t *end = found, j = 0;
  for (; j + kGroupRows <= list.length; j += kGroupRows) {
    if (highest + list.similarities[j] <= floor) return static_cast<std::int32_t>(end - found);
    const unsigned below = lanes_where([&](int at) {
      return at_most(gather(offsets, list.columns + j + at) + widen(list.similarities + j + at),
                     all(floor));
    });
    append_lanes(below ^ ((1u << kGroupRows) - 1), j, end);
  }
  for (; j < list.length; ++j) {
    *end = j;
    end += offsets[list.columns[j]] + list.similarities[j] > floor;
  }
  return static_cast<std::int32_t>(end - found);
}

void catch_up(ListView list, const MeanBest& mean_best, int lane, const Window& window,
              double* shortfalls) {
  const auto past = [&](int step) { return all(mean_best.past[step].lane[lane]); };
  for (std::int32_t first = 0; first < list.length; first += kDoubles) {
    Doubles similarity;
    const double* surplus[kDoubles];
    bool any_surplus = false;
    for (int j = 0; j < kDoubles; ++j) {
      const bool is_entry = first + j < list.length;
      similarity[j] = is_entry ? list.similarities[first + j] : -kInf;
      surplus[j] = is_entry ? window.surplus[list.columns[first + j]] : window.no_surplus;
      any_surplus |= surplus[j] != window.no_surplus;
    }
    const auto gathered = [&](int step) {
      Doubles values;
      for (int j = 0; j < kDoubles; ++j) values[j] = surplus[j][step];
      return values;
    };
    const Doubles old = widen(shortfalls + first);
    store(shortfalls + first,
          any_surplus ? replay(old, similarity, window, past, gathered)
                      : replay(old, similarity, window, past, [](int) { return Doubles{}; }));
  }
}

}  // namespace
}  // namespace affinityprop
