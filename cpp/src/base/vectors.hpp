#pragma once

// Vectors as wide as the instruction set that this file is compiled for. Kernels use their
// arithmetic, bitwise and comparing operators, `[lane]`, and the functions here. They use no `?:`,
// cast or list of lanes on a vector, as standard C++ cannot imitate those.

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/dispatch.hpp"
#include "base/platform.hpp"

#if defined(AFFINITYPROP_STANDARD_CPP)
#include "base/standard_vector.hpp"
#elif defined(__SSE2__)
#include <immintrin.h>
#if defined(__AVX512F__)
#define AFFINITYPROP_X86_BYTES 64
#elif defined(__AVX2__)
#define AFFINITYPROP_X86_BYTES 32
#else
#define AFFINITYPROP_X86_BYTES 16
#endif
#elif defined(__aarch64__)
#include <arm_neon.h>
#define AFFINITYPROP_NEON
#endif

namespace affinityprop {
namespace {

#if AFFINITYPROP_X86_BYTES
constexpr int kBytes = AFFINITYPROP_X86_BYTES;
#else
constexpr int kBytes = 16;
#endif

constexpr int kDoubles = kBytes / 8, kFloats = kBytes / 4;
constexpr double kInf = std::numeric_limits<double>::infinity();

#ifdef AFFINITYPROP_STANDARD_CPP
#define AFFINITYPROP_VECTOR(Name, T, lanes) using Name = StandardVector<T, lanes>
#else
#define AFFINITYPROP_VECTOR(Name, T, lanes) \
  typedef T Name __attribute__((vector_size(lanes * sizeof(T))))
#endif

AFFINITYPROP_VECTOR(Doubles, double, kDoubles);
AFFINITYPROP_VECTOR(TwoDoubles, double, 2);
AFFINITYPROP_VECTOR(Floats, float, kFloats);
AFFINITYPROP_VECTOR(HalfFloats, float, kDoubles);
AFFINITYPROP_VECTOR(Ints, std::int32_t, kFloats);
AFFINITYPROP_VECTOR(HalfInts, std::int32_t, kDoubles);
AFFINITYPROP_VECTOR(Words, std::uint64_t, kDoubles);

/// `mask ? a : b`, for scalars or lane by lane.
template <class Mask, class V>
inline V where(Mask mask, V a, V b) {
  return mask ? a : b;
}

#ifdef AFFINITYPROP_STANDARD_CPP
#define AFFINITYPROP_WHERE where
#else
// GCC finds the maximum and minimum instructions only if it sees the comparison.
#define AFFINITYPROP_WHERE(mask, a, b) (mask ? a : b)
#endif

template <class V>
inline V larger(V a, V b) {
  return AFFINITYPROP_WHERE(a > b, a, b);
}

template <class V>
inline V smaller(V a, V b) {
  return AFFINITYPROP_WHERE(a < b, a, b);
}

// The same in one instruction, where GCC would compare and blend, or branch.
#if AFFINITYPROP_X86_BYTES
inline __m128d larger(__m128d a, __m128d b) { return _mm_max_pd(a, b); }
inline __m128d smaller(__m128d a, __m128d b) { return _mm_min_pd(a, b); }
inline double larger(double a, double b) { return larger(_mm_set1_pd(a), _mm_set1_pd(b))[0]; }
inline double smaller(double a, double b) { return smaller(_mm_set1_pd(a), _mm_set1_pd(b))[0]; }
#endif
#if AFFINITYPROP_X86_BYTES >= 32
inline __m256d larger(__m256d a, __m256d b) { return _mm256_max_pd(a, b); }
inline __m256d smaller(__m256d a, __m256d b) { return _mm256_min_pd(a, b); }
#endif
#if AFFINITYPROP_X86_BYTES == 64
inline __m512d larger(__m512d a, __m512d b) { return _mm512_maskz_max_pd(0xff, a, b); }
inline __m512d smaller(__m512d a, __m512d b) { return _mm512_maskz_min_pd(0xff, a, b); }
#endif

template <class V>
inline V positive_part(V value) {
  return larger(value, V{});
}

template <class V, class T>
inline V load(const T* source) {
  V vector;
  std::memcpy(&vector, source, sizeof vector);
  return vector;
}

template <class V, class T>
inline void store(T* target, V vector) {
  std::memcpy(target, &vector, sizeof vector);
}

/// The same bits as another type.
template <class To, class From>
inline To reinterpret(From vector) {
  static_assert(sizeof(To) == sizeof(From));
  return load<To>(&vector);
}

/// The same values in as many lanes of another type.
template <class To, class From>
inline To convert(From vector) {
#ifdef AFFINITYPROP_STANDARD_CPP
  To converted;
  for (int lane = 0; lane < int{sizeof vector / sizeof vector[0]}; ++lane) {
    converted[lane] = vector[lane];
  }
  return converted;
#else
  return __builtin_convertvector(vector, To);
#endif
}

inline Floats magnitude(Floats values) {
  return reinterpret<Floats>(reinterpret<Ints>(values) & 0x7fffffff);
}

inline Doubles widen(const double* source) { return load<Doubles>(source); }

inline Doubles widen(const float* source) {
#if AFFINITYPROP_X86_BYTES == 64
  return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(source));
#elif AFFINITYPROP_X86_BYTES >= 32
  return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
  return convert<Doubles>(load<HalfFloats>(source));
#endif
}

inline Doubles all(double value) { return value - Doubles{}; }
inline Floats all(float value) { return value - Floats{}; }
inline Ints all(std::int32_t value) { return value - Ints{}; }

inline Doubles square_root(Doubles values) {
#if AFFINITYPROP_X86_BYTES == 64
  return _mm512_maskz_sqrt_pd(0xff, values);
#elif AFFINITYPROP_X86_BYTES == 32
  return _mm256_sqrt_pd(values);
#else
  for (int lane = 0; lane < kDoubles; ++lane) values[lane] = std::sqrt(double{values[lane]});
  return values;
#endif
}

/// Each lane holds two 16-bit integers, and gets the sum of the two products. It must fit.
inline Ints dot_pairs(Ints a, Ints b) {
#if AFFINITYPROP_X86_BYTES == 64
  return (Ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif AFFINITYPROP_X86_BYTES == 32
  return (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif AFFINITYPROP_X86_BYTES == 16
  return (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(AFFINITYPROP_NEON)
  const auto x = reinterpret<int16x8_t>(a), y = reinterpret<int16x8_t>(b);
  return vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
  const auto low = [](Ints pairs) { return ((pairs & 0xffff) ^ 0x8000) - 0x8000; };
  return low(a) * low(b) + (a >> 16) * (b >> 16);
#endif
}

/// The first `count` values, fewer than a vector's, and then zeros.
template <class T>
inline Doubles widen_first(const T* source, int count) {
#if AFFINITYPROP_X86_BYTES == 64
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
#if AFFINITYPROP_X86_BYTES == 64
  if constexpr (single) return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
  if constexpr (!single) return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
#elif AFFINITYPROP_X86_BYTES >= 32
  return single ? _mm256_movemask_ps((__m256)(a <= b)) : _mm256_movemask_pd((__m256d)(a <= b));
#elif AFFINITYPROP_X86_BYTES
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
#if AFFINITYPROP_X86_BYTES == 64
  const Ints lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  store(found, _mm512_maskz_compress_epi32(bits, (__m512i)(lanes + first)));
  found += count_bits(bits);
#else
  for (; bits; bits &= bits - 1) *found++ = first + lowest_bit(bits);
#endif
}

/// Fused where the processor can, so only for bounds, never for values.
inline Floats multiply_add(Floats a, Floats b, Floats sum) {
#if AFFINITYPROP_X86_BYTES == 64
  return _mm512_fmadd_ps(a, b, sum);
#elif AFFINITYPROP_X86_BYTES >= 32
  return _mm256_fmadd_ps(a, b, sum);
#elif defined(AFFINITYPROP_NEON)
  return vfmaq_f32(sum, a, b);
#else
  return a * b + sum;
#endif
}

/// Sums run in this many lanes on every instruction set, so that they round alike.
constexpr int kSumLanes = 8, kSumParts = kSumLanes / kDoubles;

/// Adds the upper half to the lower, again and again.
inline double sum_lanes(const Doubles* parts) {
#if AFFINITYPROP_X86_BYTES == 64
  const __m256d four =
      _mm512_maskz_extractf64x4_pd(15, parts[0], 0) + _mm512_maskz_extractf64x4_pd(15, parts[0], 1);
#elif AFFINITYPROP_X86_BYTES >= 32
  const __m256d four = parts[0] + parts[1];
#endif
#if AFFINITYPROP_X86_BYTES >= 32
  const TwoDoubles two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
#else
  const TwoDoubles two = (parts[0] + parts[2]) + (parts[1] + parts[3]);
#endif
  return two[0] + two[1];
}

/// The largest lane, in every lane.
inline Doubles largest_lane(Doubles values) {
  AFFINITYPROP_UNROLL
  for (int step = kDoubles / 2; step > 0; step /= 2) {
    Doubles swapped;
    for (int lane = 0; lane < kDoubles; ++lane) swapped[lane] = values[lane ^ step];
    values = larger(values, swapped);
  }
  return values;
}

}  // namespace
}  // namespace affinityprop
