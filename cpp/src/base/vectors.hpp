#pragma once

// Vectors as wide as the instruction set that this file is compiled for.

#include <cstdint>

#if defined(__SSE2__)
#include <immintrin.h>
#endif
#if defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "base/dispatch.hpp"
#include "base/platform.hpp"

namespace affinityprop {
namespace {

#if defined(__AVX512F__)
constexpr int kBytes = 64;
#elif defined(__AVX2__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif

constexpr int kDoubles = kBytes / 8, kFloats = kBytes / 4;
constexpr double kInf = __builtin_inf();

typedef double Doubles __attribute__((vector_size(kBytes)));
typedef float Floats __attribute__((vector_size(kBytes)));
typedef float HalfFloats __attribute__((vector_size(kBytes / 2)));
typedef std::int32_t Ints __attribute__((vector_size(kBytes)));
typedef std::int32_t HalfInts __attribute__((vector_size(kBytes / 2)));
typedef std::uint64_t Words __attribute__((vector_size(kBytes)));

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

/// `mask ? a : b`, for scalars or lane by lane.
template <class Mask, class V>
inline V where(Mask mask, V a, V b) {
  return mask ? a : b;
}

template <class V, class T>
inline V load(const T* source) {
  V vector;
  __builtin_memcpy(&vector, source, sizeof vector);
  return vector;
}

template <class V, class T>
inline void store(T* target, V vector) {
  __builtin_memcpy(target, &vector, sizeof vector);
}

inline Doubles widen(const double* source) { return load<Doubles>(source); }

inline Doubles widen(const float* source) {
#if defined(__AVX512F__)
  return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(source));
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
  return __builtin_convertvector(load<HalfFloats>(source), Doubles);
#endif
}

inline Doubles all(double value) { return value - Doubles{}; }
inline Floats all(float value) { return value - Floats{}; }

/// The first `count` values, fewer than a vector's, and then zeros.
template <class T>
inline Doubles widen_first(const T* source, int count) {
#if defined(__AVX512F__)
  const auto mask = static_cast<__mmask8>((1u << count) - 1);
  if constexpr (sizeof(T) == sizeof(double))
    return _mm512_maskz_loadu_pd(mask, source);
  else
    return _mm512_maskz_cvtps_pd(mask, _mm256_maskz_loadu_ps(mask, source));
#else
  Doubles values = {};
  for (int lane = 0; lane + 1 < kDoubles; ++lane) values[lane] = lane < count ? source[lane] : 0;
  return values;
#endif
}

inline Doubles lane_numbers() {
  Doubles numbers;
  for (int lane = 0; lane < kDoubles; ++lane) numbers[lane] = lane;
  return numbers;
}

inline Doubles gather(const double* values, const std::int32_t* places) {
  Doubles vector;
  for (int lane = 0; lane < kDoubles; ++lane) vector[lane] = values[places[lane]];
  return vector;
}

/// One bit for each lane in which a <= b.
template <class V>
inline unsigned at_most(V a, V b) {
  constexpr bool single = sizeof a[0] == 4;
#if defined(__AVX512F__)
  if constexpr (single) return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
  if constexpr (!single) return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
#elif defined(__AVX2__)
  return single ? _mm256_movemask_ps((__m256)(a <= b)) : _mm256_movemask_pd((__m256d)(a <= b));
#elif defined(__SSE2__)
  return single ? _mm_movemask_ps((__m128)(a <= b)) : _mm_movemask_pd((__m128d)(a <= b));
#else
  unsigned bits = 0;
  for (int lane = 0; lane < (single ? kFloats : kDoubles); ++lane) {
    bits |= unsigned{a[lane] <= b[lane]} << lane;
  }
  return bits;
#endif
}

/// Appends `first + lane` for each set bit.
inline void append_lanes(unsigned bits, std::int32_t first, std::int32_t*& found) {
#if defined(__AVX512F__)
  const Ints lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  store(found, _mm512_maskz_compress_epi32(bits, (__m512i)(lanes + first)));
  found += __builtin_popcount(bits);
#else
  for (; bits; bits &= bits - 1) *found++ = first + __builtin_ctz(bits);
#endif
}

/// Fused where the processor can, so only for bounds, never for values.
inline Floats multiply_add(Floats a, Floats b, Floats sum) {
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(a, b, sum);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(a, b, sum);
#elif defined(__aarch64__)
  return vfmaq_f32(sum, a, b);
#else
  return a * b + sum;
#endif
}

/// Sums run in this many lanes on every instruction set, so that they round alike.
constexpr int kSumLanes = 8, kSumParts = kSumLanes / kDoubles;

/// Adds the upper half to the lower, again and again.
inline double sum_lanes(const Doubles* parts) {
  typedef double Two __attribute__((vector_size(16)));
#if defined(__AVX512F__)
  const __m256d four =
      _mm512_maskz_extractf64x4_pd(15, parts[0], 0) + _mm512_maskz_extractf64x4_pd(15, parts[0], 1);
#elif defined(__AVX2__)
  const __m256d four = parts[0] + parts[1];
#endif
#if defined(__AVX2__)
  const Two two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
#else
  const Two two = (parts[0] + parts[2]) + (parts[1] + parts[3]);
#endif
  return two[0] + two[1];
}

/// The largest lane, in every lane.
inline Doubles largest_lane(Doubles values) {
#pragma GCC unroll 3
  for (int step = kDoubles / 2; step > 0; step /= 2) {
    Doubles swapped;
    for (int lane = 0; lane < kDoubles; ++lane) swapped[lane] = values[lane ^ step];
    values = larger(values, swapped);
  }
  return values;
}

}  // namespace
}  // namespace affinityprop
