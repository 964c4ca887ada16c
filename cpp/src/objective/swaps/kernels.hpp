#pragma once

#include "base/dispatch.hpp"

namespace affinityprop {

/// Costs are computed between a *batch* of this many points, one to a lane, and a stream of others.
constexpr int kBatch = 16;

struct alignas(64) BatchCosts {
  float lane[kBatch];
};

struct alignas(64) BatchWords {
  std::int32_t lane[kBatch];
};

/// Coordinates rounded to 16 bits, two to a word. Each point's words end with its squared length.
struct RoundedPoints {
  const std::int32_t* words;
  std::int64_t pitch;
};

/// What a row pays its exemplar, and what it would pay without it.
struct Payment {
  float first, second, weight;
  std::int32_t label;
};

/// The two least costs of each lane, and their places in the stream.
struct LeastTwo {
  BatchCosts first, second;
  BatchWords first_place, second_place;
};

struct SwapKernels {
  /// Squared distances, or their `roots`, from the batch to each point of the stream.
  void (*separations)(RoundedPoints points, const BatchWords* batch, const std::int32_t* stream,
                      std::int32_t count, bool roots, BatchCosts* out);
  /// Merges `count` costs in, at the places from `first_place` on.
  void (*keep_least_two)(const BatchCosts* costs, std::int32_t count, std::int32_t first_place,
                         LeastTwo& least);
  /// With the lanes as new exemplars: adds what they would save the rows, and for each label what
  /// dropping its exemplar would then cost.
  void (*sum_swaps)(const BatchCosts* costs, const Payment* rows, std::int32_t count,
                    BatchCosts& savings, BatchCosts* losses);
};

AFFINITYPROP_DECLARE_KERNELS(SwapKernels, swap_kernels)

}  // namespace affinityprop
