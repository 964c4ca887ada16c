// No sum runs across lanes, so every instruction set gives the same bits.

#include "objective/swaps/kernels.hpp"

#include "base/vectors.hpp"

namespace affinityprop {
namespace {

constexpr int kParts = kBatch / kFloats;

inline Floats square_root(Floats values) {
  float lanes[kFloats];
  store(lanes, values);
  for (float& lane : lanes) lane = sqrtf(lane);
  return load<Floats>(lanes);
}

template <bool roots>
void separations_as(RoundedPoints points, const BatchWords* batch, const std::int32_t* stream,
                    std::int32_t count, BatchCosts* out) {
  constexpr int kAtOnce = kParts > 2 ? 2 : 8 / kParts;
  const std::int64_t words = points.pitch - 1;
  for (std::int32_t first = 0; first < count; first += kAtOnce) {
    const std::int32_t* point[kAtOnce];
    Ints dots[kAtOnce][kParts] = {};
    AFFINITYPROP_UNROLL
    for (int j = 0; j < kAtOnce; ++j)
      point[j] = points.words + points.pitch * stream[smaller(first + j, count - 1)];
    for (std::int64_t w = 0; w < words; ++w) {
      AFFINITYPROP_UNROLL
      for (int j = 0; j < kAtOnce; ++j) {
        const Ints pair = all(point[j][w]);
        AFFINITYPROP_UNROLL
        for (int part = 0; part < kParts; ++part)
          dots[j][part] += dot_pairs(pair, load<Ints>(batch[w].lane + part * kFloats));
      }
    }
    AFFINITYPROP_UNROLL
    for (int j = 0; j < kAtOnce; ++j) {
      AFFINITYPROP_UNROLL
      for (int part = 0; part < kParts; ++part) {
        const Ints lengths = load<Ints>(batch[words].lane + part * kFloats) + point[j][words];
        const Floats squares = convert<Floats>(lengths - dots[j][part] - dots[j][part]);
        store(out[smaller(first + j, count - 1)].lane + part * kFloats,
              roots ? square_root(squares) : squares);
      }
    }
  }
}

void separations(RoundedPoints points, const BatchWords* batch, const std::int32_t* stream,
                 std::int32_t count, bool roots, BatchCosts* out) {
  (roots ? separations_as<true> : separations_as<false>)(points, batch, stream, count, out);
}

void keep_least_two(const BatchCosts* costs, std::int32_t count, std::int32_t first_place,
                    LeastTwo& least) {
  for (int at = 0; at < kBatch; at += kFloats) {
    Floats first = load<Floats>(least.first.lane + at),
           second = load<Floats>(least.second.lane + at);
    Ints first_at = load<Ints>(least.first_place.lane + at),
         second_at = load<Ints>(least.second_place.lane + at);
    for (std::int32_t j = 0; j < count; ++j) {
      const Floats cost = load<Floats>(costs[j].lane + at);
      const Ints place = all(first_place + j);
      second_at = where(cost < first, first_at, where(cost < second, place, second_at));
      first_at = where(cost < first, place, first_at);
      second = smaller(second, larger(first, cost));
      first = smaller(first, cost);
    }
    store(least.first.lane + at, first);
    store(least.second.lane + at, second);
    store(least.first_place.lane + at, first_at);
    store(least.second_place.lane + at, second_at);
  }
}

void sum_swaps(const BatchCosts* costs, const Payment* rows, std::int32_t count,
               BatchCosts& savings, BatchCosts* losses) {
  Floats saved[kParts];
  for (int part = 0; part < kParts; ++part)
    saved[part] = load<Floats>(savings.lane + part * kFloats);
  for (std::int32_t i = 0; i < count; ++i) {
    const Floats first = all(rows[i].first), second = all(rows[i].second),
                 weight = all(rows[i].weight);
    float* const loss = losses[rows[i].label].lane;
    AFFINITYPROP_UNROLL
    for (int part = 0; part < kParts; ++part) {
      const Floats cost = load<Floats>(costs[i].lane + part * kFloats),
                   with_both = smaller(cost, first);
      saved[part] += weight * (first - with_both);
      store(loss + part * kFloats,
            load<Floats>(loss + part * kFloats) + weight * (smaller(cost, second) - with_both));
    }
  }
  for (int part = 0; part < kParts; ++part) store(savings.lane + part * kFloats, saved[part]);
}

}  // namespace

const SwapKernels AFFINITYPROP_THIS_SET(swap_kernels) = {separations, keep_least_two, sum_swaps};

}  // namespace affinityprop
