#pragma once

// The inner loops of the column pass.

#include "messages/group_kernels.hpp"

namespace affinityprop {
namespace {

/// Works on a vector's worth of points from `k` on, or on the one point k.
template <class V>
inline void update_diagonal_at(const Diagonal& diagonal, std::int32_t k, DiagonalTerms terms) {
  const V preference = load<V>(diagonal.preference + k), rival = load<V>(diagonal.rival + k);
  const V support = load<V>(diagonal.support + k);
  const V target = is_no_option(rival) ? terms.sole_option_lead - V{} : preference - rival;
  const V responsibility = damp(load<V>(diagonal.responsibility + k), target, terms.damping);
  const V availability = damp(load<V>(diagonal.availability + k), support, terms.damping);
  store(diagonal.responsibility + k, responsibility);
  store(diagonal.availability + k, availability);
  store(diagonal.column_total + k, responsibility + support);
  store(diagonal.own_offer + k, availability + preference);
  store(diagonal.evidence + k, responsibility + availability);
}

DiagonalCounts update_diagonal(const Diagonal& given, std::int32_t first, std::int32_t last,
                               DiagonalTerms terms, std::int32_t* const eventful) {
  const Diagonal diagonal = given;
  DiagonalCounts counts = {};
  std::int32_t *end = eventful, k = first;
  const auto count = [&](unsigned was, unsigned is, unsigned threatening, unsigned observed) {
    counts.exemplars += count_bits(is);
    counts.changed += count_bits(was ^ is);
    counts.threatening += count_bits(threatening);
    append_lanes((was ^ is) | threatening | observed, k, end);
  };
  const auto positive = [](Doubles values) {
    return at_most(values, Doubles{}) ^ ((1u << kDoubles) - 1);
  };
  for (; k + kDoubles <= last; k += kDoubles) {
    const Doubles before = widen(diagonal.evidence + k);
    update_diagonal_at<Doubles>(diagonal, k, terms);
    const Doubles after = widen(diagonal.evidence + k);
    count(positive(before), positive(after),
          positive(is_threatening(before, after, terms.horizon) ? all(1.0) : Doubles{}),
          positive(widen(diagonal.is_observed + k)));
  }
  for (; k < last; ++k) {
    const double before = diagonal.evidence[k];
    update_diagonal_at<double>(diagonal, k, terms);
    const double after = diagonal.evidence[k];
    count(before > 0, after > 0, is_threatening(before, after, terms.horizon),
          diagonal.is_observed[k] > 0);
  }
  counts.eventful = static_cast<std::int32_t>(end - eventful);
  return counts;
}

std::int32_t take_pages(double* sums, std::int32_t* pages, std::int32_t count, double* values) {
  std::int64_t kept = 0;
  for (std::int32_t j = 0; j < count; ++j) {
    double* const page = sums + std::int64_t{pages[kept] = pages[j]} * kGroupRows;
    const unsigned zeros = lanes_where([&](int at) {
      const Doubles sum = widen(page + at);
      store(page + at, Doubles{});
      store(values + kept * kGroupRows + at, sum);
      return at_most(sum, Doubles{});
    });
    kept += zeros != (1u << kGroupRows) - 1;
  }
  return static_cast<std::int32_t>(kept);
}

void add_pages(double* sums, const std::int32_t* pages, std::int32_t count, const double* values) {
  for (std::int32_t j = 0; j < count; ++j, values += kGroupRows) {
    double* const page = sums + std::int64_t{pages[j]} * kGroupRows;
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      store(page + at, widen(page + at) + widen(values + at));
    }
  }
}

}  // namespace
}  // namespace affinityprop
