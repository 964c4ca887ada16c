#pragma once

// The update rules, stated once for scalars and vectors. Internal linkage keeps each instruction
// set's copy to itself.

#if defined(__SSE2__)
#include <immintrin.h>
#endif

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

// The same in one instruction, where GCC would compare and blend, or branch.
#if defined(__SSE2__)
inline __m128d larger(__m128d a, __m128d b) { return _mm_max_pd(a, b); }
inline __m128d smaller(__m128d a, __m128d b) { return _mm_min_pd(a, b); }
inline double larger(double a, double b) { return larger(_mm_set1_pd(a), _mm_set1_pd(b))[0]; }
inline double smaller(double a, double b) { return smaller(_mm_set1_pd(a), _mm_set1_pd(b))[0]; }
#endif
#if defined(__AVX2__)
inline __m256d larger(__m256d a, __m256d b) { return _mm256_max_pd(a, b); }
inline __m256d smaller(__m256d a, __m256d b) { return _mm256_min_pd(a, b); }
#endif
#if defined(__AVX512F__)
inline __m512d larger(__m512d a, __m512d b) { return _mm512_maskz_max_pd(0xff, a, b); }
inline __m512d smaller(__m512d a, __m512d b) { return _mm512_maskz_min_pd(0xff, a, b); }
#endif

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
