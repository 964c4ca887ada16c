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

// `along_row(body)` calls `body(k, columns, similarities)` for each vector of a row.

/// Updates a row's availabilities, and returns its top two offers from other points.
template <class AlongRow>
AFFINITYPROP_INLINE TopTwo<double> update_availabilities(const double* r, double* a,
                                                         const DenseTerms& terms,
                                                         AlongRow&& along_row) {
  TopTwo<Doubles> lanes = {all(-kInf), all(-kInf), lane_numbers()};
  along_row([&](std::int32_t k, Doubles columns, Doubles s) {
    const Doubles target = availability(widen(terms.column_total + k), widen(r + k));
    const Doubles updated = damp(widen(a + k), target, terms.last_damping);
    store(a + k, updated);
    lanes.consider(updated + s, columns);
  });
  return over_lanes(lanes);
}

template <class AlongRow>
AFFINITYPROP_INLINE void update_responsibilities(std::int32_t i, double* r, TopTwo<double> top,
                                                 const DenseTerms& terms, AlongRow&& along_row) {
  if (!terms.support) return;
  if (terms.outside_offer) top.consider(terms.outside_offer[i], terms.outside);
  terms.rival[i] = top.first;
  top.consider(terms.own_offer[i], i);
  terms.choice[i] = static_cast<std::int32_t>(top.column);

  const Doubles first = all(top.first), best = all(top.column);
  const Doubles second = all(runner_up(top.first, top.second, terms.sole_option_lead));
  along_row([&](std::int32_t k, Doubles columns, Doubles s) {
    const Doubles target = responsibility(s, where(columns == best, second, first));
    const Doubles updated = damp(widen(r + k), target, terms.damping);
    store(r + k, updated);
    store(terms.support + k, widen(terms.support + k) + positive_part(updated));
  });
}

// The kernels copy their arguments, so that the compiler knows that no store changes them.

void of_copy(const DenseBatch& given, const Lanes* similarities, const DenseTerms& given_terms) {
  const DenseBatch batch = given;
  const DenseTerms terms = given_terms;
  const auto row = [&](auto* matrix, std::int32_t j) {
    return matrix[std::int64_t{j} * batch.pages].lane;
  };
  const auto along = [&](std::int32_t j) {
    return [s = row(similarities, j), n = batch.n](auto&& body) {
      Doubles columns = lane_numbers();
      for (std::int32_t k = 0; k < n; k += kDoubles, columns += kDoubles) {
        body(k, columns, widen(s + k));
      }
    };
  };
  // Short rows take each step together, so that none waits for its own top two.
  constexpr std::int32_t kTogether = 16, kShortRow = 256;
  const std::int32_t together = batch.n <= kShortRow ? kTogether : 1;
  for (std::int32_t first = 0; first < batch.rows; first += together) {
    const std::int32_t last = smaller(first + together, batch.rows);
    TopTwo<double> tops[kTogether];
    for (std::int32_t j = first; j < last; ++j) {
      tops[j - first] = update_availabilities(row(batch.responsibility, j),
                                              row(batch.availability, j), terms, along(j));
    }
    for (std::int32_t j = first; j < last; ++j) {
      update_responsibilities(batch.first_row + j, row(batch.responsibility, j), tops[j - first],
                              terms, along(j));
    }
  }
}

template <class T>
void of_stored(const DenseBatch& batch, const T* row, double weight, const DenseTerms& given) {
  const DenseTerms terms = given;
  const std::int32_t n = batch.n;
  const Doubles diagonal = all(static_cast<double>(batch.first_row));
  const auto along = [&](auto&& body) {
    Doubles columns = lane_numbers();
    std::int32_t k = 0;
    for (; k + kDoubles <= n; k += kDoubles, columns += kDoubles) {
      body(k, columns, where(columns == diagonal, all(-kInf), weight * widen(row + k)));
    }
    if (k == n) return;
    const Doubles last = weight * widen_first(row + k, n - k);
    body(k, columns, where((columns == diagonal) | (columns >= n), all(-kInf), last));
  };
  double* const r = batch.responsibility->lane;
  update_responsibilities(batch.first_row, r,
                          update_availabilities(r, batch.availability->lane, terms, along), terms,
                          along);
}

}  // namespace

const DenseKernels AFFINITYPROP_THIS_SET(dense_kernels) = {of_copy, of_stored<float>,
                                                           of_stored<double>};

}  // namespace affinityprop
