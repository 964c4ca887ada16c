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

void whole_separations(const std::int32_t* rows, const std::int32_t* table, std::int32_t words,
                       const std::int32_t* columns, std::int32_t count, Lanes* out) {
  constexpr int kWidth = 8;
  const std::int64_t pairs = words - 1;
  for (std::int32_t first = 0; first < count; first += kWidth) {
    const std::int32_t* points[kWidth];
    AFFINITYPROP_UNROLL
    for (int c = 0; c < kWidth; ++c)
      points[c] = table + columns[smaller(first + c, count - 1)] * (pairs + 1);
    for (int at = 0; at < kGroupRows; at += kFloats) {
      Ints sums[kWidth] = {};
      for (std::int64_t pair = 0; pair < pairs; ++pair) {
        const Ints row = load<Ints>(rows + pair * kWordLanes + at);
        AFFINITYPROP_UNROLL
        for (int c = 0; c < kWidth; ++c) sums[c] += dot_pairs(row, all(points[c][pair]));
      }
      const Ints length = load<Ints>(rows + pairs * kWordLanes + at);
      AFFINITYPROP_UNROLL
      for (int c = 0; c < kWidth; ++c) {
        std::int32_t squares[kFloats];
        store(squares, (length - sums[c]) + (all(points[c][pairs]) - sums[c]));
        for (int lane = 0; lane < smaller(kFloats, kGroupRows); lane += kDoubles) {
          store(out[first + c].lane + at + lane, convert<Doubles>(load<HalfInts>(squares + lane)));
        }
      }
    }
  }
}

void find_reached(const float* bounds, std::int32_t lanes, const std::int32_t* columns,
                  std::int32_t count, const float* reach, const std::uint64_t* sets, int set_count,
                  std::int32_t** ends) {
  for (std::int32_t j = 0; j < count; ++j, bounds += lanes) {
    std::uint64_t within = 0;
    for (int lane = 0; lane < lanes; lane += kFloats) {
      within |= std::uint64_t{at_most(load<Floats>(bounds + lane), load<Floats>(reach + lane))}
                << lane;
    }
    if (!within) continue;
    for (int g = 0; g < set_count; ++g) {
      *ends[g] = columns[j];
      ends[g] += (within & sets[g]) != 0;
    }
  }
}

/// A column's similarities to a group's rows, but for its own.
struct Column {
  AFFINITYPROP_INLINE Column(const Levels& levels, std::int32_t k, const Lanes& values) {
    const auto own_lane = static_cast<std::uint32_t>(k - levels.first_row);
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      Doubles& s = parts[at / kDoubles] = part_of(levels.weight, at) * part_of(values, at);
      if (own_lane < kGroupRows) s = where(lane_numbers() + at == own_lane + 0.0, all(-kInf), s);
    }
  }

  unsigned above(const Lanes& level) const {
    return kAllLanes ^
           lanes_where([&](int at) { return at_most(parts[at / kDoubles], part_of(level, at)); });
  }

  template <class Term>
  double sum(Term&& term) const {
    Doubles terms[kSumParts];
    for (int part = 0; part < kSumParts; ++part) terms[part] = term(parts[part], part * kDoubles);
    return sum_lanes(terms);
  }

  Doubles parts[kSumParts];
};

std::int32_t add_values(const Values& given, const Levels& given_levels, double gain,
                        const Lanes& given_mean, double* support, std::int32_t* const kept) {
  const Values values = given;
  const Levels levels = given_levels;
  const Lanes mean_best = given_mean;
  std::int32_t count = 0;
  for (std::int32_t j = 0; j < values.count; ++j) {
    const std::int32_t k = kept[count] = values.columns[j];
    const Column column(levels, k, values.values[j]);
    support[k] += column.sum([&](Doubles s, int at) {
      return positive_part(plain_responsibility(s, gain, part_of(mean_best, at)));
    });
    count += column.above(levels.floor) != 0;
  }
  return count;
}

std::int32_t make_shares(const Values& given_values, const Levels& given_levels, Shares& given,
                         std::int32_t* const spare) {
  const Values values = given_values;
  const Levels levels = given_levels;
  Shares shares = given;
  std::int32_t spares = 0;
  for (std::int32_t j = 0; j < values.count; ++j) {
    const std::int32_t k = spare[spares] = values.columns[j];
    const auto append = [&](unsigned rows, double sum) {
      shares.columns[shares.count] = k;
      shares.rows[shares.count] = static_cast<std::uint8_t>(rows);
      shares.sums[shares.count] = sum;
      shares.count += rows != 0;
    };
    const Column column(levels, k, values.values[j]);
    const unsigned high = column.above(levels.high), low = column.above(levels.low);
    spares += (low == 0) & (column.above(levels.floor) != 0);
    append(high, column.sum([&](Doubles s, int at) {
      return where(s > part_of(levels.high, at), s, Doubles{});
    }));
    // Two turns at a time, with or without a row, make the number of turns easy to foresee.
    unsigned between = low & ~high;
    do {
      for (int turn = 0; turn < 2; ++turn, between &= between - 1) {
        const int lane = lowest_bit(between | 1u << (kGroupRows - 1));
        append(between & 1u << lane, levels.weight.lane[lane] * values.values[j].lane[lane]);
      }
    } while (between);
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
  const auto add = [&](std::int32_t j) {
    support[shares.columns[j]] +=
        positive_part(plain_responsibility(shares.sums[j], gain, means[shares.rows[j]]));
  };
  // A column's shares are neighbours, and each would wait for the last one's sum.
  constexpr int kStrands = 4;
  const std::int32_t length = shares.count / kStrands;
  for (std::int32_t j = 0; j < length; ++j) {
    AFFINITYPROP_UNROLL
    for (int strand = 0; strand < kStrands; ++strand) add(j + strand * length);
  }
  for (std::int32_t j = kStrands * length; j < shares.count; ++j) add(j);
}

std::int32_t add_row(const double* values, std::int32_t count, double weight, double gain,
                     double mean_best, double* sums) {
  std::int32_t j = 0, positive = count;
  for (; j + kDoubles <= count; j += kDoubles) {
    const Doubles responsibility =
        plain_responsibility(weight * widen(values + j), gain, all(mean_best));
    store(sums + j, widen(sums + j) + positive_part(responsibility));
    positive -= count_bits(at_most(responsibility, Doubles{}));
  }
  for (; j < count; ++j) {
    const double responsibility = plain_responsibility(weight * values[j], gain, mean_best);
    sums[j] += positive_part(responsibility);
    positive -= responsibility <= 0;
  }
  return positive;
}

}  // namespace

const ListKernels AFFINITYPROP_THIS_SET(list_kernels) = {
    tracked_offers, tracked_support, find_listed, catch_up,   separations, whole_separations,
    find_reached,   add_values,      make_shares, add_shares, add_row};

}  // namespace affinityprop
