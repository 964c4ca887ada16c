#pragma once

// Scans of one row of a stored matrix.

#include "base/vectors.hpp"
#include "similarity/kernels.hpp"

namespace affinityprop {
namespace {

template <class W>
inline W fingerprint_term(W bits, W key) {
  return (bits ^ (bits >> 32)) * key;
}

inline std::uint64_t fingerprint_term(double value, std::uint64_t key) {
  value += 0.0;
  return fingerprint_term(load<std::uint64_t>(&value), key);
}

template <class T>
RowSurvey survey(const T* row, std::int32_t n, std::int32_t diagonal, const std::uint64_t* keys) {
  constexpr unsigned every_lane = (1u << kDoubles) - 1;
  RowSurvey result = {-kInf, 0, false};
  Doubles largest = all(-kInf), places = lane_numbers();
  Words fingerprints = {};
  unsigned valid = every_lane;
  std::int32_t k = 0;
  for (; k + kDoubles <= n; k += kDoubles, places += kDoubles) {
    const Doubles values = widen(row + k) + 0.0;
    valid &= at_most(values, all(DBL_MAX));
    largest = larger(largest, where(places == static_cast<double>(diagonal), all(-kInf), values));
    fingerprints += fingerprint_term(reinterpret<Words>(values), load<Words>(keys + k));
  }
  for (int lane = 0; lane < kDoubles; ++lane) {
    result.largest = larger(result.largest, largest[lane]);
    result.fingerprint += fingerprints[lane];
  }
  for (; k < n; ++k) {
    const double value = row[k];
    if (!(value < kInf)) valid = 0;
    if (k != diagonal) result.largest = larger(result.largest, value);
    result.fingerprint += fingerprint_term(value, keys[k]);
  }
  result.fingerprint += fingerprint_term(result.largest, keys[diagonal]) -
                        fingerprint_term(static_cast<double>(row[diagonal]), keys[diagonal]);
  result.has_nan_or_positive_infinity = valid != every_lane;
  return result;
}

template <class T>
std::int32_t find_above(const T* row, std::int32_t n, double weight, const double* offsets,
                        double floor, std::int32_t* const found) {
  std::int32_t* end = found;
  std::int32_t k = 0;
  for (; k + 2 * kDoubles <= n; k += 2 * kDoubles) {
    const auto below = [&](std::int32_t at) {
      return at_most(weight * widen(row + at) + widen(offsets + at), all(floor));
    };
    const unsigned bits = below(k) | below(k + kDoubles) << kDoubles;
    append_lanes(bits ^ ((1u << 2 * kDoubles) - 1), k, end);
  }
  for (; k < n; ++k) {
    if (weight * row[k] + offsets[k] > floor) *end++ = k;
  }
  return static_cast<std::int32_t>(end - found);
}

template <class T>
std::int32_t tally(const T* row, std::int32_t n, const double* weights, double low, double high,
                   RowTally& sums, std::int32_t* const found) {
  const double least = larger(low, -DBL_MAX);
  Doubles above[kSumParts] = {}, at_high[kSumParts] = {}, at_low[kSumParts] = {},
          finite[kSumParts] = {};
  // Of equal ends the high one counts, and a forbidden link is at neither.
  const double low_end = low < high && low > -kInf ? low : kInf;
  std::int32_t* end = found;
  std::int32_t k = 0;
  for (; k + kSumLanes <= n; k += kSumLanes) {
    unsigned inside = 0;
    for (int part = 0; part < kSumParts; ++part) {
      const Doubles values = widen(row + k + part * kDoubles);
      const Doubles weight = widen(weights + k + part * kDoubles);
      above[part] += where(values > high, weight, Doubles{});
      finite[part] += where(values > -kInf, weight, Doubles{});
      inside |= (at_most(all(least), values) & at_most(values, all(high))) << part * kDoubles;
    }
    if (!inside) continue;
    for (int part = 0; part < kSumParts; ++part) {
      const Doubles values = widen(row + k + part * kDoubles);
      const Doubles weight = widen(weights + k + part * kDoubles);
      at_high[part] += where(values == high, weight, Doubles{});
      at_low[part] += where(values == low_end, weight, Doubles{});
      inside &= ~((at_most(values, all(low)) | at_most(all(high), values)) << part * kDoubles);
    }
    append_lanes(inside, k, end);
  }
  sums.above += sum_lanes(above);
  sums.at_high += sum_lanes(at_high);
  sums.at_low += sum_lanes(at_low);
  sums.finite += sum_lanes(finite);
  for (; k < n; ++k) {
    if (row[k] > high) sums.above += weights[k];
    if (row[k] == high) sums.at_high += weights[k];
    if (row[k] == low_end) sums.at_low += weights[k];
    if (row[k] > -kInf) sums.finite += weights[k];
    if (row[k] > low && row[k] < high) *end++ = k;
  }
  return static_cast<std::int32_t>(end - found);
}

}  // namespace
}  // namespace affinityprop
