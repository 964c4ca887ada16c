#pragma once

// The low-precision bounds that spare most exact distances.

#include <type_traits>

#include "base/vectors.hpp"
#include "similarity/kernels.hpp"

namespace affinityprop {
namespace {

template <Encoding encoding, class Sum>
inline Sum add_term(Sum row, Sum column, Sum sum) {
  if constexpr (encoding == Encoding::shorts) {
    return sum + dot_pairs(row, column);
  } else if constexpr (encoding == Encoding::floats) {
    return multiply_add(row, column, sum);
  } else {
    return sum + magnitude(row - column);
  }
}

/// Keeps `vectors` by 6 sums in registers, for the lanes from `first_lane` on.
template <Encoding encoding, int vectors>
void bound_lanes(const ScreenedPoints& points, const std::int32_t* panels, const Bounds& bounds,
                 int first_lane) {
  using Word = std::conditional_t<encoding == Encoding::shorts, std::int32_t, float>;
  using Sum = decltype(all(Word{}));
  constexpr int width = 6;
  const std::int64_t words = points.words, lanes = bounds.lanes;
  const std::int32_t last = bounds.count - 1;
  const std::int32_t* const start =
      panels + first_lane / kPanelRows * kPanelRows * (words + 2) + first_lane % kPanelRows;
  const auto row_words = [&](int v, std::int64_t w) {
    return start + (kFloats < kPanelRows ? v * kFloats : v * kPanelRows * (words + 2)) +
           w * kPanelRows;
  };
  for (std::int32_t first = 0; first <= last; first += width) {
    const std::int32_t* column[width];
    Sum sums[width][vectors];
    AFFINITYPROP_UNROLL
    for (int c = 0; c < width; ++c) {
      column[c] = points.copy + bounds.columns[smaller(first + c, last)] * words;
      AFFINITYPROP_UNROLL
      for (int v = 0; v < vectors; ++v) sums[c][v] = Sum{};
    }
    // In a full scan the next columns follow these in memory.
    const std::int32_t* const ahead = column[width - 1] + words;
    for (std::int64_t w = 0; w < words; ++w) {
      prefetch(ahead + w * width);
      Sum row[vectors];
      AFFINITYPROP_UNROLL
      for (int v = 0; v < vectors; ++v) row[v] = load<Sum>(row_words(v, w));
      AFFINITYPROP_UNROLL
      for (int c = 0; c < width; ++c) {
        const Sum word = all(load<Word>(column[c] + w));
        AFFINITYPROP_UNROLL
        for (int v = 0; v < vectors; ++v) sums[c][v] = add_term<encoding>(row[v], word, sums[c][v]);
      }
    }
    AFFINITYPROP_UNROLL
    for (int c = 0; c < width; ++c) {
      const std::int32_t position = smaller(first + c, last), k = bounds.columns[position];
      AFFINITYPROP_UNROLL
      for (int v = 0; v < vectors; ++v) {
        Floats lower = load<Floats>(row_words(v, words)) + points.bias[k];
        if constexpr (encoding == Encoding::shorts) {
          const Floats product = convert<Floats>(sums[c][v]) * points.step[k];
          lower = multiply_add(product, load<Floats>(row_words(v, words + 1)), lower);
        } else {
          lower = multiply_add(sums[c][v], all(encoding == Encoding::floats ? -2.0f : 1.0f), lower);
        }
        store(bounds.lower + position * lanes + first_lane + v * kFloats, lower);
      }
    }
  }
}

template <Encoding encoding>
void bound_all_lanes(const ScreenedPoints& points, const std::int32_t* panels,
                     const Bounds& bounds) {
  if constexpr (kFloats == kPanelRows) {
    if (bounds.lanes == 64) return bound_lanes<encoding, 4>(points, panels, bounds, 0);
    if (bounds.lanes == 16) return bound_lanes<encoding, 1>(points, panels, bounds, 0);
  }
  for (int lane = 0; lane < bounds.lanes; lane += 2 * kFloats) {
    bound_lanes<encoding, 2>(points, panels, bounds, lane);
  }
}

void bound(const ScreenedPoints& points, const std::int32_t* panels, const Bounds& bounds) {
  switch (points.encoding) {
    case Encoding::floats:
      return bound_all_lanes<Encoding::floats>(points, panels, bounds);
    case Encoding::shorts:
      return bound_all_lanes<Encoding::shorts>(points, panels, bounds);
    case Encoding::manhattan:
      return bound_all_lanes<Encoding::manhattan>(points, panels, bounds);
  }
}

std::int32_t find_within(const Bounds& given, const float* reach, const float* column_reach,
                         std::int32_t* const found) {
  const Bounds bounds = given;
  std::int32_t* end = found;
  constexpr int vectors = kPanelRows / kFloats;
  for (int lane = 0; lane < bounds.lanes; lane += kPanelRows) {
    for (std::int32_t c = 0; c < bounds.count; ++c) {
      unsigned bits = 0;
      for (int v = 0; v < vectors; ++v) {
        Floats limit = load<Floats>(reach + lane + v * kFloats);
        if (column_reach) limit = larger(limit, all(column_reach[c]));
        const Floats lower = load<Floats>(bounds.lower + c * bounds.lanes + lane + v * kFloats);
        bits |= at_most(lower, limit) << v * kFloats;
      }
      append_lanes(bits, 64 * c + lane, end);
    }
  }
  return static_cast<std::int32_t>(end - found);
}

void keep_smallest(const Bounds& bounds, const float* slack, std::int32_t rank, float* smallest) {
  for (int lane = 0; lane < bounds.lanes; lane += kFloats) {
    for (std::int32_t c = 0; c < bounds.count; ++c) {
      Floats value =
          load<Floats>(bounds.lower + c * bounds.lanes + lane) + slack[bounds.columns[c]];
      if (!at_most(value, load<Floats>(smallest + (rank - 1) * bounds.lanes + lane))) continue;
      for (std::int32_t r = 0; r < rank; ++r) {
        float* const slot = smallest + r * bounds.lanes + lane;
        const Floats held = load<Floats>(slot);
        store(slot, smaller(held, value));
        value = larger(held, value);
      }
    }
  }
}

std::int32_t tally_bounds(const Bounds& given, const float* slack, const double* weights,
                          const float* near, float far, double* nearer, std::int32_t* const found) {
  const Bounds bounds = given;
  std::int32_t* end = found;
  for (int lane = 0; lane < bounds.lanes; lane += kFloats) {
    const Floats limit = load<Floats>(near + lane);
    Floats plain_count = {};
    Doubles weighted[2] = {widen(nearer + lane), widen(nearer + lane + kDoubles)};
    for (std::int32_t c = 0; c < bounds.count; ++c) {
      const std::int32_t k = bounds.columns[c];
      const Floats lower = load<Floats>(bounds.lower + c * bounds.lanes + lane);
      const Floats upper = lower + slack[k];
      append_lanes(at_most(limit, upper) & at_most(lower, all(far)), 64 * c + lane, end);
      const Floats is_nearer = where(upper < limit, all(1.0f), Floats{});
      if (weights[k] == 1) {
        plain_count += is_nearer;
        continue;
      }
      float flags[kFloats];
      store(flags, is_nearer);
      weighted[0] += weights[k] * widen(flags);
      weighted[1] += weights[k] * widen(flags + kDoubles);
    }
    float counts[kFloats];
    store(counts, plain_count);
    store(nearer + lane, weighted[0] + widen(counts));
    store(nearer + lane + kDoubles, weighted[1] + widen(counts + kDoubles));
  }
  return static_cast<std::int32_t>(end - found);
}

}  // namespace
}  // namespace affinityprop
