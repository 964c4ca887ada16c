#pragma once

// The update rules, stated once for scalars and vectors. Internal linkage keeps each instruction
// set's copy to itself.

#include "kernels/kernels.hpp"

namespace affinityprop {
namespace {

template <class V>
inline V larger(V a, V b) {
  return a > b ? a : b;
}

template <class V>
inline V smaller(V a, V b) {
  return a < b ? a : b;
}

template <class V>
inline V positive_part(V value) {
  return larger(value, V{});
}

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

/// a(i,k) + s(i,k), from B(k) and the stored shortfall.
template <class V>
inline V offer(V column_availability, V shortfall, double decay, V similarity) {
  return (column_availability + decay * shortfall) + similarity;
}

inline void consider(TopTwo& top, double offer, std::int32_t place) {
  const bool wins = offer > top.first;
  top.second = larger(top.second, smaller(top.first, offer));
  top.first = larger(top.first, offer);
  top.place = wins ? place : top.place;
}

/// Offers this low can only stand for forbidden links, and their differences could overflow.
inline bool is_no_option(double offer) { return offer < -1e270; }

/// The second offer, which is made up where a row has a single option.
inline double runner_up(const TopTwo& top, double sole_option_lead) {
  return is_no_option(top.second) ? top.first - sole_option_lead : top.second;
}

}  // namespace
}  // namespace affinityprop
