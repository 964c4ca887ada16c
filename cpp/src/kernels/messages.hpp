#pragma once

// The inner loops of both engines.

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

void scan_prefix(const PrefixRow& given_row, const PrefixColumns& given_columns, TopTwo& top) {
  // Copies, so that the stores to memory cannot alias them.
  const PrefixRow row = given_row;
  const PrefixColumns columns = given_columns;
  std::int32_t j = 0;
  if (row.count >= 2 * kDoubles) {
    LaneTops lanes;
    Doubles places = lane_numbers();
    for (; j + kDoubles <= row.count; j += kDoubles, places += kDoubles) {
      const Doubles similarity = widen(row.similarities + j);
      const Doubles surplus = gather(columns.surplus, row.columns + j);
      const Doubles memory = widen(row.memory + j) + refund(similarity, surplus, row, columns);
      store(row.memory + j, memory);
      const Doubles availability = gather(columns.availability, row.columns + j) +
                                   responsible_shortfall(similarity, memory, row, columns);
      lanes.consider(availability + similarity, places);
    }
    lanes.merge_into(top);
  }
  TopTwo best = top;
  for (; j < row.count; ++j) {
    const double similarity = row.similarities[j];
    const std::int32_t k = row.columns[j];
    const double memory = row.memory[j] += refund(similarity, columns.surplus[k], row, columns);
    const double availability =
        columns.availability[k] + responsible_shortfall(similarity, memory, row, columns);
    consider(best, availability + similarity, j);
  }
  top = best;
}

void add_support(const PrefixRow& given_row, double gain, double* __restrict support) {
  const PrefixRow row = given_row;
#pragma GCC unroll 4
  for (std::int32_t j = 0; j < row.count; ++j) {
    support[row.columns[j]] += plain_responsibility(row.similarities[j], gain, row.mean_best);
  }
}

}  // namespace
}  // namespace affinityprop
