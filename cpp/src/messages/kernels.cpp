#include "messages/kernels.hpp"

#include <type_traits>

#include "messages/equations.hpp"

namespace affinityprop {
namespace {

/// A ceiling stands at this share of where its availability is, or is heading.
constexpr double kHeadroom = 0.9;

/// One bit for each lane in which a > b.
inline unsigned above(Doubles a, Doubles b) { return at_most(a, b) ^ ((1u << kDoubles) - 1); }
inline unsigned above(double a, double b) { return a > b; }

/// Works on a vector's worth of points from `k` on, or on the one point k. Returns the evidence.
template <class V>
inline V update_diagonal_at(const Diagonal& diagonal, std::int32_t k, DiagonalTerms terms) {
  const V preference = load<V>(diagonal.preference + k), support = load<V>(diagonal.support + k);
  const V r =
      damp(load<V>(diagonal.responsibility + k),
           self_responsibility(preference, load<V>(diagonal.rival + k), terms.sole_option_lead),
           terms.damping);
  const V a = damp(load<V>(diagonal.availability + k), self_availability(support), terms.damping);
  store(diagonal.responsibility + k, r);
  store(diagonal.availability + k, a);
  store(diagonal.column_total + k, r + support);
  store(diagonal.own_offer + k, a + preference);
  store(diagonal.evidence + k, r + a);
  return r + a;
}

DiagonalCounts update_diagonal(const Diagonal& given, std::int32_t first, std::int32_t last,
                               const DiagonalTerms& given_terms, double* const old_evidence,
                               std::int32_t* const eventful) {
  const Diagonal diagonal = given;
  const DiagonalTerms terms = given_terms;
  DiagonalCounts counts = {};
  std::int32_t *end = eventful, k = first;
  const auto count = [&](unsigned was, unsigned is, unsigned threatening, unsigned observed) {
    counts.exemplars += count_bits(is);
    counts.changed += count_bits(was ^ is);
    counts.threatening += count_bits(threatening);
    append_lanes((was ^ is) | threatening | observed, k, end);
  };
  const auto positive = [](Doubles values) { return above(values, Doubles{}); };
  for (; k + kDoubles <= last; k += kDoubles) {
    const Doubles before = widen(diagonal.evidence + k);
    const Doubles after = update_diagonal_at<Doubles>(diagonal, k, terms);
    store(old_evidence + (k - first), before);
    count(positive(before), positive(after),
          positive(where(is_threatening(before, after, terms.horizon), all(1.0), Doubles{})),
          positive(widen(diagonal.is_observed + k)));
  }
  for (; k < last; ++k) {
    const double before = old_evidence[k - first] = diagonal.evidence[k];
    const double after = update_diagonal_at<double>(diagonal, k, terms);
    count(before > 0, after > 0, is_threatening(before, after, terms.horizon),
          diagonal.is_observed[k] > 0);
  }
  counts.eventful = static_cast<std::int32_t>(end - eventful);
  return counts;
}

/// Goes through the columns [k, last), a vector's worth or one at a time. `update(k, highest)`
/// raises the highest value so far, and returns a bit for each column to be written.
template <class Update>
AFFINITYPROP_INLINE AdvancedColumns advance(std::int32_t k, std::int32_t last,
                                            std::int32_t* const found, Update&& update) {
  std::int32_t* end = found;
  Doubles lanes = all(-kInf);
  for (; k + kDoubles <= last; k += kDoubles) append_lanes(update(k, lanes), k, end);
  double highest = largest_lane(lanes)[0];
  for (; k < last; ++k) append_lanes(update(k, highest), k, end);
  return {highest, static_cast<std::int32_t>(end - found)};
}

AdvancedColumns advance_columns(const ColumnVectors& given, std::int32_t first, std::int32_t last,
                                double damping, std::int32_t* with_surplus) {
  return advance(
      first, last, with_surplus, [columns = given, damping](std::int32_t k, auto& highest) {
        using V = std::decay_t<decltype(highest)>;
        const V total = load<V>(columns.total + k);
        const V damped = damp(load<V>(columns.availability + k), availability(total, V{}), damping);
        store(columns.availability + k, damped);
        store(columns.surplus + k, positive_part(total));
        highest = larger(highest, damped);
        return above(total, V{});
      });
}

AdvancedColumns advance_ceilings(const double* totals, const double* availabilities,
                                 std::int32_t first, std::int32_t last, double* ceilings,
                                 std::int32_t* raised) {
  return advance(first, last, raised, [=](std::int32_t k, auto& highest) {
    using V = std::decay_t<decltype(highest)>;
    const V now = load<V>(availabilities + k), old = load<V>(ceilings + k);
    const V wanted = kHeadroom * larger(now, availability(load<V>(totals + k), V{}));
    const V ceiling = where(now > old, wanted, smaller(old, wanted));
    store(ceilings + k, ceiling);
    highest = larger(highest, ceiling);
    return above(now, old);
  });
}

std::int32_t take_pages(double* sums, std::int32_t* pages, std::int32_t count, double* values) {
  std::int64_t kept = 0;
  for (std::int32_t j = 0; j < count; ++j) {
    double* const page = sums + std::int64_t{pages[kept] = pages[j]} * kGroupRows;
    unsigned zeros = ~0u;
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      const Doubles sum = widen(page + at);
      store(page + at, Doubles{});
      store(values + kept * kGroupRows + at, sum);
      zeros &= at_most(sum, Doubles{});
    }
    kept += zeros != (1u << kDoubles) - 1;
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

const ColumnKernels AFFINITYPROP_THIS_SET(column_kernels) = {
    update_diagonal, advance_columns, advance_ceilings, take_pages, add_pages};

}  // namespace affinityprop
