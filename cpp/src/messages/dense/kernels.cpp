#include "messages/dense/kernels.hpp"

#include "messages/equations.hpp"

namespace affinityprop {
namespace {

/// Of equal firsts, the one with the lowest column wins, on any instruction set.
inline TopTwo<double> over_lanes(const TopTwo<Doubles>& lanes) {
  const Doubles first = largest_lane(lanes.first);
  const Doubles column = -largest_lane(where(lanes.first == first, -lanes.column, all(-kInf)));
  const Doubles second = largest_lane(where(lanes.column == column, lanes.second, lanes.first));
  return {first[0], second[0], column[0]};
}

// `row(k, columns)` is the vector of a row's `n` similarities from column k on.

/// Updates a row's availabilities, and returns its top two offers from other points.
template <class Row>
AFFINITYPROP_INLINE TopTwo<double> update_availabilities(const double* r, double* a,
                                                         const DenseTerms& terms, std::int32_t n,
                                                         Row row) {
  TopTwo<Doubles> lanes = {all(-kInf), all(-kInf), lane_numbers()};
  Doubles columns = lane_numbers();
  for (std::int32_t k = 0; k < n; k += kDoubles, columns += kDoubles) {
    const Doubles target = availability(widen(terms.column_total + k), widen(r + k));
    const Doubles updated = damp(widen(a + k), target, terms.last_damping);
    store(a + k, updated);
    lanes.consider(updated + row(k, columns), columns);
  }
  return over_lanes(lanes);
}

template <class Row>
AFFINITYPROP_INLINE void update_responsibilities(std::int32_t i, double* r, TopTwo<double> top,
                                                 const DenseTerms& terms, std::int32_t n, Row row) {
  if (!terms.support) return;
  if (terms.outside_offer) top.consider(terms.outside_offer[i], terms.outside);
  terms.rival[i] = top.first;
  top.consider(terms.own_offer[i], i);
  terms.choice[i] = static_cast<std::int32_t>(top.column);

  const Doubles first = all(top.first), best = all(top.column);
  const Doubles second = all(runner_up(top.first, top.second, terms.sole_option_lead));
  // Only one vector holds the best column. A choice in each would slow the loop, so it is redone.
  const std::int32_t at = larger(terms.choice[i], 0) / kDoubles * kDoubles;
  const Doubles old_r = widen(r + at), old_support = widen(terms.support + at);
  const auto update = [&](std::int32_t k, Doubles s, Doubles old, Doubles support, Doubles rival) {
    const Doubles updated = damp(old, responsibility(s, rival), terms.damping);
    store(r + k, updated);
    store(terms.support + k, support + positive_part(updated));
  };
  Doubles columns = lane_numbers();
  for (std::int32_t k = 0; k < n; k += kDoubles, columns += kDoubles)
    update(k, row(k, columns), widen(r + k), widen(terms.support + k), first);
  columns = lane_numbers() + static_cast<double>(at);
  update(at, row(at, columns), old_r, old_support, where(columns == best, second, first));
}

// The kernels copy their arguments, so that the compiler knows that no store changes them.

void of_copy(const DenseBatch& given, const Lanes* similarities, const DenseTerms& given_terms) {
  const DenseBatch batch = given;
  const DenseTerms terms = given_terms;
  const auto row = [&](auto* matrix, std::int32_t j) {
    return matrix[std::int64_t{j} * batch.pages].lane;
  };
  const auto along = [&](std::int32_t j) {
    return [s = row(similarities, j)](std::int32_t k, Doubles) { return widen(s + k); };
  };
  // Short rows take each step together, so that none waits for its own top two.
  constexpr std::int32_t kTogether = 16, kShortRow = 256;
  const std::int32_t together = batch.n <= kShortRow ? kTogether : 1;
  for (std::int32_t first = 0; first < batch.rows; first += together) {
    const std::int32_t last = smaller(first + together, batch.rows);
    TopTwo<double> tops[kTogether];
    for (std::int32_t j = first; j < last; ++j) {
      tops[j - first] = update_availabilities(row(batch.responsibility, j),
                                              row(batch.availability, j), terms, batch.n, along(j));
    }
    for (std::int32_t j = first; j < last; ++j) {
      update_responsibilities(batch.first_row + j, row(batch.responsibility, j), tops[j - first],
                              terms, batch.n, along(j));
    }
  }
}

template <class T>
void of_stored(const DenseBatch& batch, const T* row, double weight, const DenseTerms& given) {
  const DenseTerms terms = given;
  const std::int32_t n = batch.n;
  const Doubles diagonal = all(static_cast<double>(batch.first_row));
  const std::int32_t whole = n / kDoubles * kDoubles;
  Doubles last = all(-kInf);
  if (whole < n)
    last = where(lane_numbers() >= n - whole, last, weight * widen_first(row + whole, n - whole));
  const auto along = [=](std::int32_t k, Doubles columns) {
    return where(columns == diagonal, all(-kInf), k < whole ? weight * widen(row + k) : last);
  };
  double* const r = batch.responsibility->lane;
  update_responsibilities(batch.first_row, r,
                          update_availabilities(r, batch.availability->lane, terms, n, along),
                          terms, n, along);
}

}  // namespace

const DenseKernels AFFINITYPROP_THIS_SET(dense_kernels) = {of_copy, of_stored<float>,
                                                           of_stored<double>};

}  // namespace affinityprop
