#pragma once

// The equations of Frey and Dueck, stated once for scalars and vectors. Internal linkage keeps each
// instruction set's copy to itself.
//
//   offer(i,k) = a(i,k) + s(i,k)
//   support(k) = the sum of max(0, r(i,k)) over i other than k
//   c(k)       = r(k,k) + support(k), the column's total

#include "base/vectors.hpp"

namespace affinityprop {
namespace {

/// r(i,k) = s(i,k) - the largest of row i's other offers.
template <class V>
inline V responsibility(V similarity, V rival_offer) {
  return similarity - rival_offer;
}

/// Offers this low can only stand for forbidden links, and their differences could overflow.
template <class V>
inline auto is_no_option(V offer) {
  return offer < -1e270;
}

/// r(k,k) is the same, with the preference as s(k,k). It is finite even without a rival.
template <class V>
inline V self_responsibility(V preference, V rival_offer, double sole_option_lead) {
  return where(is_no_option(rival_offer), sole_option_lead - V{},
               responsibility(preference, rival_offer));
}

/// a(i,k) = min(0, r(k,k) + the support of the rows other than i).
template <class V>
inline V availability(V column_total, V responsibility) {
  return smaller(column_total - positive_part(responsibility), V{});
}

/// a(k,k) = support(k).
template <class V>
inline V self_availability(V support) {
  return support;
}

/// How each of the four moves toward its new value. It assigns at damping 0, where a blend would
/// turn -inf into NaN.
template <class V>
inline V damp(V old, V target, double damping) {
  return damping == 0 ? target : damping * old + (1 - damping) * target;
}

// The rival of a row's best option is its second offer, and that of every other is its first.

/// The second offer, which is made up where a row has a single option.
template <class V>
inline V runner_up(V first, V second, double sole_option_lead) {
  return where(is_no_option(second), first - sole_option_lead, second);
}

/// The two largest offers, and the column of the first: of one row, or lane by lane.
template <class V>
struct TopTwo {
  V first, second, column;

  void consider(V offer, V its_column) {
    column = where(offer > first, its_column, column);
    second = larger(second, smaller(first, offer));
    first = larger(first, offer);
  }
};

// A point is an exemplar if its evidence r(k,k) + a(k,k) is positive.

/// Whether the evidence would change sign within `horizon` iterations at this speed.
template <class V>
inline auto is_threatening(V before, V after, double horizon) {
  return horizon * where(after > 0, before - after, after - before) > larger(after, -after);
}

/// The criterion rule for one entry of R + A. -inf, a forbidden link, never changes.
inline bool is_steady(double before, double after, double tolerance, double typical) {
  return before == after ||
         larger(after - before, before - after) <= tolerance * (larger(after, -after) + typical);
}

}  // namespace
}  // namespace affinityprop
