#pragma once

// The inner loops of the dense engine.

#include "messages/equations.hpp"

namespace affinityprop {
namespace {

/// Calls `body(k, places, similarities)` along a row. The diagonal, and the padding up to a whole
/// vector, have a similarity of -inf.
template <class T, class Body>
inline void along_row(const DenseRow& row, const T* similarity, Body&& body) {
  const double weight = row.weight;
  const std::int32_t n = row.n;
  const Doubles diagonal = all(static_cast<double>(row.diagonal));
  Doubles places = lane_numbers();
  std::int32_t k = 0;
  for (; k + kDoubles <= n; k += kDoubles, places += kDoubles) {
    body(k, places, places == diagonal ? all(-kInf) : weight * widen(similarity + k));
  }
  if (k == n) return;
  const Doubles last = places < n ? weight * widen_first(similarity + k, n - k) : all(-kInf);
  body(k, places, places == diagonal ? all(-kInf) : last);
}

template <class T>
TopTwo update_availabilities(const DenseRow& row, const T* similarity, const double* column_total,
                             double damping) {
  double* const availability = row.availability;
  const double* const responsibility = row.responsibility;
  LaneTops tops;
  tops.place = lane_numbers();
  along_row(row, similarity, [&](std::int32_t k, Doubles places, Doubles s) {
    const Doubles target = availability_target(widen(column_total + k), widen(responsibility + k));
    const Doubles updated = damp(widen(availability + k), target, damping);
    store(availability + k, updated);
    tops.consider(updated + s, places);
  });
  return tops.over_lanes();
}

template <class T>
void update_responsibilities(const DenseRow& row, const T* similarity, const TopTwo& top,
                             double damping, double* support) {
  double* const responsibility = row.responsibility;
  const Doubles best = all(static_cast<double>(top.place));
  const Doubles first = all(top.first), second = all(top.second);
  along_row(row, similarity, [&](std::int32_t k, Doubles places, Doubles s) {
    const Doubles target = s - (places == best ? second : first);
    const Doubles updated = damp(widen(responsibility + k), target, damping);
    store(responsibility + k, updated);
    store(support + k, widen(support + k) + positive_part(updated));
  });
}

}  // namespace
}  // namespace affinityprop
