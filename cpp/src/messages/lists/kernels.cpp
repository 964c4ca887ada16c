// The kernels copy their arguments, so that the compiler knows that no store changes them.

#include "messages/lists/kernels.hpp"

#include "messages/pruned/identities.hpp"

namespace affinityprop {
namespace {

void tracked_offers(TrackedSlot* tracked, std::int32_t count, const Lanes& mean_best,
                    const ColumnTerms& terms, GroupOffers& offers) {
  const double *const availability = terms.availability, *const surplus = terms.surplus;
  update_shortfalls(tracked, count, mean_best, terms, offers, [&](std::int32_t j, int at) {
    const std::int32_t* const columns = tracked[j].column.lane + at;
    return EntryTerms{part_of(tracked[j].column, at), part_of(tracked[j].similarity, at),
                      gather(availability, columns), gather(surplus, columns)};
  });
}

void tracked_support(TrackedSlot* tracked, std::int32_t count, const Lanes& mean_best,
                     const ColumnTerms& given_terms, const GroupOffers& offers, Lanes* added) {
  const ColumnTerms terms = given_terms;
  for (TrackedSlot* slot = tracked; slot != tracked + count; ++slot, ++added) {
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      store(added->lane + at,
            update_bonus(*slot, at, part_of(slot->column, at), part_of(slot->similarity, at),
                         mean_best, terms, offers));
    }
  }
}

std::int32_t find_listed(ListView list, const double* offsets, double highest, double floor,
                         std::int32_t* const found) {
  std::int32_t *end = found, j = 0;
  for (; j + kGroupRows <= list.length; j += kGroupRows) {
    if (highest + list.similarities[j] <= floor) return static_cast<std::int32_t>(end - found);
    const unsigned below = lanes_where([&](int at) {
      return at_most(gather(offsets, list.columns + j + at) + widen(list.similarities + j + at),
                     all(floor));
    });
    append_lanes(below ^ kAllLanes, j, end);
  }
  for (; j < list.length; ++j) {
    *end = j;
    end += offsets[list.columns[j]] + list.similarities[j] > floor;
  }
  return static_cast<std::int32_t>(end - found);
}

void catch_up(ListView list, const MeanBest& mean_best, int lane, const Epoch& epoch,
              double* shortfalls) {
  const auto past = [&](int step) { return all(mean_best.past[step].lane[lane]); };
  for (std::int32_t first = 0; first < list.length; first += kDoubles) {
    Doubles similarity;
    const double* surpluses[kDoubles];
    bool any_surplus = false;
    for (int j = 0; j < kDoubles; ++j) {
      const bool is_entry = first + j < list.length;
      similarity[j] = is_entry ? list.similarities[first + j] : -kInf;
      surpluses[j] = is_entry ? surpluses_of(epoch, list.columns[first + j]) : epoch.surpluses;
      any_surplus |= surpluses[j] != epoch.surpluses;
    }
    const auto gathered = [&](int step) {
      Doubles values;
      for (int j = 0; j < kDoubles; ++j) values[j] = surpluses[j][step];
      return values;
    };
    const Doubles old = widen(shortfalls + first);
    store(shortfalls + first,
          any_surplus ? replay(old, similarity, epoch, past, gathered)
                      : replay(old, similarity, epoch, past, [](int) { return Doubles{}; }));
  }
}

/// Takes as many columns at once as give eight independent sums.
template <bool manhattan>
void separations_by(const Lanes* rows, const double* table, std::int64_t dimensions,
                    const std::int32_t* columns, std::int32_t count, Lanes* out) {
  for (std::int32_t first = 0; first < count; first += kDoubles) {
    const double* points[kDoubles];
    Doubles sums[kDoubles][kSumParts] = {};
    for (int c = 0; c < kDoubles; ++c) {
      points[c] = table + columns[smaller(first + c, count - 1)] * dimensions;
      prefetch(table + columns[smaller(first + c + 8, count - 1)] * dimensions, 16);
    }
    for (std::int64_t axis = 0; axis < dimensions; ++axis) {
      AFFINITYPROP_UNROLL
      for (int c = 0; c < kDoubles; ++c) {
        AFFINITYPROP_UNROLL
        for (int part = 0; part < kSumParts; ++part) {
          const Doubles difference = part_of(rows[axis], part * kDoubles) - points[c][axis];
          sums[c][part] += manhattan ? larger(difference, -difference) : difference * difference;
        }
      }
    }
    AFFINITYPROP_UNROLL
    for (int c = 0; c < kDoubles; ++c) {
      AFFINITYPROP_UNROLL
      for (int part = 0; part < kSumParts; ++part) {
        store(out[first + c].lane + part * kDoubles, sums[c][part]);
      }
    }
  }
}

void separations(const Lanes* rows, const double* table, std::int32_t dimensions, bool manhattan,
                 const std::int32_t* columns, std::int32_t count, Lanes* out) {
  manhattan ? separations_by<true>(rows, table, dimensions, columns, count, out)
            : separations_by<false>(rows, table, dimensions, columns, count, out);
}

std::int32_t make_shares(const Lanes* similarities, const std::int32_t* columns, std::int32_t count,
                         std::int32_t first_row, const Lanes& given_weights,
                         const Levels& given_levels, Shares& given, std::int32_t* const spare) {
  const Lanes weights = given_weights;
  const Levels levels = given_levels;
  Shares shares = given;
  std::int32_t spares = 0;
  for (std::int32_t j = 0; j < count; ++j) {
    const std::int32_t k = columns[j];
    const auto append = [&](unsigned rows, double sum) {
      shares.columns[shares.count] = k;
      shares.rows[shares.count] = static_cast<std::uint8_t>(rows);
      shares.sums[shares.count] = sum;
      shares.count += rows != 0;
    };
    Doubles s[kSumParts], sure[kSumParts];
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      s[at / kDoubles] = where(lane_numbers() + at == static_cast<double>(k - first_row),
                               all(-kInf), part_of(weights, at) * part_of(similarities[j], at));
      sure[at / kDoubles] =
          where(s[at / kDoubles] > part_of(levels.high, at), s[at / kDoubles], Doubles{});
    }
    const auto above = [&](const Lanes& level) {
      return kAllLanes ^
             lanes_where([&](int at) { return at_most(s[at / kDoubles], part_of(level, at)); });
    };
    const unsigned high = above(levels.high), low = above(levels.low);
    append(high, sum_lanes(sure));
    for (unsigned between = low & ~high; between; between &= between - 1) {
      const int lane = lowest_bit(between);
      append(1u << lane, weights.lane[lane] * similarities[j].lane[lane]);
    }
    spare[spares] = k;
    spares += (low == 0) & (above(levels.floor) != 0);
  }
  given = shares;
  return spares;
}

void add_shares(const Shares& given, double gain, const Lanes& mean_best,
                double* AFFINITYPROP_RESTRICT support) {
  const Shares shares = given;
  // The sum of M over each set of rows.
  double means[1 << kGroupRows];
  means[0] = 0;
  AFFINITYPROP_UNROLL
  for (int lane = 0; lane < kGroupRows; ++lane) {
    for (int set = 0; set < 1 << lane; ++set) {
      means[set + (1 << lane)] = means[set] + mean_best.lane[lane];
    }
  }
  for (std::int32_t j = 0; j < shares.count; ++j) {
    support[shares.columns[j]] +=
        positive_part(plain_responsibility(shares.sums[j], gain, means[shares.rows[j]]));
  }
}

}  // namespace

const ListKernels AFFINITYPROP_THIS_SET(list_kernels) = {
    tracked_offers, tracked_support, find_listed, catch_up, separations, make_shares, add_shares};

}  // namespace affinityprop
