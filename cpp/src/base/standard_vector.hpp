#pragma once

// A stand-in for the vector types of GCC and Clang in standard C++. It has all of their operators
// that kernels use. `?:` cannot be overloaded, so kernels call `where`.

#include <cstdint>
#include <type_traits>

namespace affinityprop {
namespace {

template <class T, int lanes>
struct StandardVector {
  /// A comparison gives -1 in the lanes where it holds, and 0 in the others.
  using Mask =
      StandardVector<std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>, lanes>;

  T values[lanes];

  StandardVector() = default;
  StandardVector(T value) {
    for (T& lane : values) lane = value;
  }

  T& operator[](int lane) { return values[lane]; }
  T operator[](int lane) const { return values[lane]; }

#define AFFINITYPROP_LANE_BY_LANE(Result, signature, expression)                 \
  friend Result signature {                                                      \
    Result result;                                                               \
    for (int lane = 0; lane < lanes; ++lane) result.values[lane] = (expression); \
    return result;                                                               \
  }
#define AFFINITYPROP_COMPARISON(op)                                                \
  AFFINITYPROP_LANE_BY_LANE(Mask, operator op(StandardVector a, StandardVector b), \
                            a[lane] op b[lane] ? -1 : 0)
#define AFFINITYPROP_ARITHMETIC(op)                                                          \
  AFFINITYPROP_LANE_BY_LANE(StandardVector, operator op(StandardVector a, StandardVector b), \
                            a[lane] op b[lane])                                              \
  StandardVector& operator op## = (StandardVector other) { return *this = *this op other; }

  // clang-format off
  AFFINITYPROP_ARITHMETIC(+) AFFINITYPROP_ARITHMETIC(-) AFFINITYPROP_ARITHMETIC(*)
  AFFINITYPROP_ARITHMETIC(/) AFFINITYPROP_ARITHMETIC(&) AFFINITYPROP_ARITHMETIC(|)
  AFFINITYPROP_ARITHMETIC(^) AFFINITYPROP_ARITHMETIC(<<) AFFINITYPROP_ARITHMETIC(>>)
  AFFINITYPROP_COMPARISON(==) AFFINITYPROP_COMPARISON(!=) AFFINITYPROP_COMPARISON(<)
  AFFINITYPROP_COMPARISON(<=) AFFINITYPROP_COMPARISON(>) AFFINITYPROP_COMPARISON(>=)
  AFFINITYPROP_LANE_BY_LANE(StandardVector, operator-(StandardVector a), -a[lane])
  AFFINITYPROP_LANE_BY_LANE(StandardVector, operator~(StandardVector a), ~a[lane])
  AFFINITYPROP_LANE_BY_LANE(StandardVector, where(Mask mask, StandardVector a, StandardVector b),
                            mask[lane] ? a[lane] : b[lane])
  // clang-format on

#undef AFFINITYPROP_ARITHMETIC
#undef AFFINITYPROP_COMPARISON
#undef AFFINITYPROP_LANE_BY_LANE
};

}  // namespace
}  // namespace affinityprop
