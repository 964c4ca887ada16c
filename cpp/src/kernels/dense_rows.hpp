#pragma once

// The inner loops of the dense engine.

#include "kernels/vectors.hpp"

namespace affinityprop {
namespace {

template <class T>
TopTwo update_availabilities(const DenseRow& row, const T* similarity, const double* column_total,
                             double damping) {
  double* const availability = row.availability;
  const double* const responsibility = row.responsibility;
  const double weight = row.weight;
  const std::int32_t n = row.n;
  TopTwo top = {-kInf, -kInf, -1};
  LaneTops lanes;
  const Doubles diagonal = all(static_cast<double>(row.diagonal));
  Doubles places = lane_numbers();
  std::int32_t k = 0;
  for (; k + kDoubles <= n; k += kDoubles, places += kDoubles) {
    const Doubles target = availability_target(widen(column_total + k), widen(responsibility + k));
    const Doubles updated = damp(widen(availability + k), target, damping);
    store(availability + k, updated);
    const Doubles offers = updated + weight * widen(similarity + k);
    lanes.consider(places == diagonal ? all(-kInf) : offers, places);
  }
  lanes.merge_into(top);
  for (; k < n; ++k) {
    const double target = availability_target(column_total[k], responsibility[k]);
    availability[k] = damp(availability[k], target, damping);
    if (k != row.diagonal) consider(top, availability[k] + weight * similarity[k], k);
  }
  return top;
}

template <class T>
void update_responsibilities(const DenseRow& row, const T* similarity, const TopTwo& top,
                             double damping, double* support) {
  double* const responsibility = row.responsibility;
  const double weight = row.weight;
  const std::int32_t n = row.n;
  const Doubles diagonal = all(static_cast<double>(row.diagonal));
  const Doubles best = all(static_cast<double>(top.place));
  const Doubles first = all(top.first), second = all(top.second);
  Doubles places = lane_numbers();
  std::int32_t k = 0;
  for (; k + kDoubles <= n; k += kDoubles, places += kDoubles) {
    const Doubles target = weight * widen(similarity + k) - (places == best ? second : first);
    const Doubles updated = damp(widen(responsibility + k), target, damping);
    store(responsibility + k, updated);
    store(support + k,
          widen(support + k) + (places == diagonal ? Doubles{} : positive_part(updated)));
  }
  for (; k < n; ++k) {
    const double target = weight * similarity[k] - (k == top.place ? top.second : top.first);
    responsibility[k] = damp(responsibility[k], target, damping);
    if (k != row.diagonal) support[k] += positive_part(responsibility[k]);
  }
}

}  // namespace
}  // namespace affinityprop
