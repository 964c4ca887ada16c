#pragma once

// The update rules, stated once for scalars and vectors. Internal linkage keeps each instruction
// set's copy to itself.

#include "base/vectors.hpp"
#include "messages/kernels.hpp"

namespace affinityprop {
namespace {

/// Assigns at damping 0, where a blend would turn -inf into NaN.
template <class V>
inline V damp(V old, V target, double damping) {
  return damping == 0 ? target : damping * old + (1 - damping) * target;
}

/// a(i,k) = min(0, c(k) - max(0, r(i,k))), before damping.
template <class V>
inline V availability_target(V column_total, V responsibility) {
  return smaller(column_total - positive_part(responsibility), V{});
}

/// r(i,k) = g s(i,k) - M(i), for a column that has never won its row.
template <class V>
inline V plain_responsibility(V similarity, double gain, V mean_best) {
  return gain * similarity - mean_best;
}

/// How a(i,k) - B(k) moves: it sinks by the part of r(i,k) that the column's surplus does not
/// cover.
template <class V>
inline V updated_shortfall(V shortfall, V responsibility, V surplus, double sinking_rate) {
  return shortfall - sinking_rate * positive_part(responsibility - surplus);
}

/// A shortfall after a window's steps, for an entry that has never won its row.
template <class V, class MeanBestAt, class SurplusAt>
inline V replay(V shortfall, V similarity, const Window& window, MeanBestAt&& mean_best,
                SurplusAt&& surplus) {
  for (int step = 0; step < window.steps; ++step) {
    const V responsibility = plain_responsibility(similarity, window.gain[step], mean_best(step));
    shortfall =
        updated_shortfall(shortfall, responsibility, surplus(step), window.sinking_rate[step]);
  }
  return shortfall;
}

/// a(i,k) + s(i,k), from B(k) and the stored shortfall.
template <class V>
inline V offer(V column_availability, V shortfall, double decay, V similarity) {
  return (column_availability + decay * shortfall) + similarity;
}

/// Whether the evidence C(k,k) would change sign within `horizon` iterations at this speed.
template <class V>
inline auto is_threatening(V before, V after, double horizon) {
  return horizon * (after > 0 ? before - after : after - before) > larger(after, -after);
}

inline void consider(TopTwo& top, double offer, std::int32_t place) {
  const bool wins = offer > top.first;
  top.second = larger(top.second, smaller(top.first, offer));
  top.first = larger(top.first, offer);
  top.place = wins ? place : top.place;
}

/// The two largest values of each lane, and the place of the first.
struct LaneTops {
  Doubles first = all(-kInf), second = all(-kInf), place = {};

  void consider(Doubles offers, Doubles places) {
    place = offers > first ? places : place;
    second = larger(second, smaller(first, offers));
    first = larger(first, offers);
  }

  /// Of equal firsts, the one with the lowest place wins, on any instruction set.
  TopTwo over_lanes() const {
    const Doubles top = largest_lane(first);
    const Doubles lowest = -largest_lane(first == top ? -place : all(-kInf));
    const Doubles next = largest_lane(place == lowest ? second : first);
    return {top[0], next[0], static_cast<std::int32_t>(lowest[0])};
  }
};

/// Offers this low can only stand for forbidden links, and their differences could overflow.
template <class V>
inline auto is_no_option(V offer) {
  return offer < -1e270;
}

/// The second offer, which is made up where a row has a single option.
template <class V>
inline V runner_up(V first, V second, double sole_option_lead) {
  return is_no_option(second) ? first - sole_option_lead : second;
}

}  // namespace
}  // namespace affinityprop
