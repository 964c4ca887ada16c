#pragma once

// The inner loops of the pruned engine. A group's lanes take one vector or several, called parts.

#include "kernels/vectors.hpp"

namespace affinityprop {
namespace {

static_assert(kGroupRows == kSumLanes);

inline Doubles part_of(const Lanes& lanes, int at) { return widen(lanes.lane + at); }

/// A part of a group's top two offers, held in registers for as long as it lives.
struct PartTops : LaneTops {
  PartTops(GroupOffers& offers, int at)
      : LaneTops{part_of(offers.first, at), part_of(offers.second, at), part_of(offers.place, at)},
        offers(offers),
        at(at) {}
  ~PartTops() {
    store(offers.first.lane + at, first);
    store(offers.second.lane + at, second);
    store(offers.place.lane + at, place);
  }
  bool is_beaten_by(Doubles bounds) const {
    return at_most(bounds, second) != (1u << kDoubles) - 1;
  }

  GroupOffers& offers;
  int at;
};

/// Applies the last column pass to a slot's shortfalls, and returns its offers.
inline Doubles update_slot(double* shortfalls, Doubles similarity, Doubles responsibility,
                           Doubles availability, Doubles surplus, const ColumnTerms& terms) {
  const Doubles shortfall =
      updated_shortfall(widen(shortfalls), responsibility, surplus, terms.sinking_rate);
  store(shortfalls, shortfall);
  return offer(availability, shortfall, terms.decay, similarity);
}

inline Doubles tracked_responsibility(const TrackedSlot& slot, int at, double gain,
                                      Doubles mean_best) {
  return plain_responsibility(part_of(slot.similarity, at), gain, mean_best) +
         part_of(slot.bonus, at);
}

inline void tracked_offers(const GroupView& group, const ColumnTerms& terms, PartTops& tops) {
  const int at = tops.at;
  const Doubles mean_best = part_of(*group.mean_best, at);
  Doubles place = all(double{kFirstTracked});
  for (std::int32_t j = 0; j < group.tracked_count; ++j, place -= 1) {
    TrackedSlot& slot = group.tracked[j];
    const std::int32_t* const columns = slot.column.lane + at;
    tops.consider(
        update_slot(slot.shortfall.lane + at, part_of(slot.similarity, at),
                    tracked_responsibility(slot, at, terms.last_gain, mean_best),
                    gather(terms.availability, columns), gather(terms.surplus, columns), terms),
        place);
  }
}

/// Updates the bonuses, and writes the tracked slots' positive responsibilities.
inline void tracked_support(const GroupView& group, const ColumnTerms& terms,
                            const GroupOffers& offers, Lanes* positive) {
  for (int at = 0; at < kGroupRows; at += kDoubles) {
    const Doubles mean_best = part_of(*group.mean_best, at);
    const Doubles best = part_of(offers.place, at), lead = part_of(offers.lead, at);
    Doubles place = all(double{kFirstTracked});
    for (std::int32_t j = 0; j < group.tracked_count; ++j, place -= 1) {
      TrackedSlot& slot = group.tracked[j];
      store(slot.bonus.lane + at,
            terms.damping * part_of(slot.bonus, at) + (place == best ? lead : Doubles{}));
      store(positive[j].lane + at,
            positive_part(tracked_responsibility(slot, at, terms.gain, mean_best)));
    }
  }
}

inline void scatter_tracked(const GroupView& group, const Lanes* positive, int lane,
                            double* __restrict support) {
  for (std::int32_t j = 0; j < group.tracked_count; ++j) {
    support[group.tracked[j].column.lane[lane]] += positive[j].lane[lane];
  }
}

inline Doubles listed_support(Doubles responsibility, Doubles shortfall) {
  return shortfall == kAbsent ? Doubles{} : positive_part(responsibility);
}

// The kernels copy their arguments, so that the compiler knows that no store changes them.

void list_offers(const ListView& given, const ColumnTerms& given_terms, GroupOffers& offers) {
  const ListView list = given;
  const ColumnTerms terms = given_terms;
  for (int at = 0; at < kGroupRows; at += kDoubles) {
    PartTops tops(offers, at);
    tracked_offers(list.group, terms, tops);
    const Doubles mean_best = part_of(*list.group.mean_best, at);
    Doubles place = {};
    for (std::int32_t j = 0; j < list.group.active; ++j, place += 1) {
      const Doubles similarity = part_of(list.similarities[j], at);
      const std::int32_t* const columns = list.columns[j].lane + at;
      tops.consider(
          update_slot(list.group.shortfalls[j].lane + at, similarity,
                      plain_responsibility(similarity, terms.last_gain, mean_best),
                      gather(terms.availability, columns), gather(terms.surplus, columns), terms),
          place);
    }
  }
}

void list_tail_offers(const ListView& given, const ColumnTerms& given_terms, GroupOffers& offers) {
  const ListView list = given;
  const ColumnTerms terms = given_terms;
  for (int at = 0; at < kGroupRows; at += kDoubles) {
    PartTops tops(offers, at);
    for (std::int32_t j = list.group.active; j < list.group.length; ++j) {
      const Doubles similarity = part_of(list.similarities[j], at);
      if (!tops.is_beaten_by(terms.largest_availability + similarity)) break;
      const Doubles availability = gather(terms.availability, list.columns[j].lane + at);
      const Doubles shortfall = part_of(list.group.shortfalls[j], at);
      tops.consider(offer(availability, shortfall, terms.decay, similarity),
                    all(static_cast<double>(j)));
    }
  }
}

std::int32_t list_support(const ListView& given, const ColumnTerms& terms,
                          const GroupOffers& offers, Lanes* const scratch,
                          double* __restrict support) {
  const ListView list = given;
  const double gain = terms.gain;
  tracked_support(list.group, terms, offers, scratch);
  Lanes* const positive = scratch + list.group.tracked_count;
  std::int32_t active = 0;
  for (; active < list.group.length; ++active) {
    unsigned none = ~0u;
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      const Doubles responsibility = plain_responsibility(part_of(list.similarities[active], at),
                                                          gain, part_of(*list.group.mean_best, at));
      none &= at_most(positive_part(responsibility), Doubles{});
      store(positive[active].lane + at,
            listed_support(responsibility, part_of(list.group.shortfalls[active], at)));
    }
    if (none == (1u << kDoubles) - 1) break;
  }
  // Row by row, so that the order of a column's terms does not depend on their slots.
  for (int lane = 0; lane < kGroupRows; ++lane) {
    scatter_tracked(list.group, scratch, lane, support);
    for (std::int32_t j = 0; j < active; ++j) {
      support[list.columns[j].lane[lane]] += positive[j].lane[lane];
    }
  }
  return active;
}

/// A part of a tile's rows, which gives their similarities to any column.
template <int dimensions>
struct TileRows {
  TileRows() = default;
  TileRows(const TileView& tile, int at) : coordinates(tile.coordinates) {
    for (int axis = 0; axis <= dimensions; ++axis) values[axis] = part_of(tile.rows[axis], at);
  }

  Doubles operator()(std::int64_t column) const {
    const double* const point = coordinates + column * dimensions;
    Doubles sum = (values[0] - point[0]) * (values[0] - point[0]);
    for (int axis = 1; axis < dimensions; ++axis) {
      sum += (values[axis] - point[axis]) * (values[axis] - point[axis]);
    }
    return values[dimensions] * sum;
  }

  const double* coordinates;
  Doubles values[dimensions + 1];
};

/// Calls `body(tile, rows)` with a copy of the tile and a value of the type for its rows.
template <class Body>
inline void with_dimensions(const TileView tile, Body&& body) {
  static_assert(kMostTileDimensions == 3);
  if (tile.dimensions == 2) return body(tile, TileRows<2>());
  tile.dimensions == 3 ? body(tile, TileRows<3>()) : body(tile, TileRows<1>());
}

void tile_offers(const TileView& given, const ColumnTerms& given_terms, GroupOffers& offers) {
  with_dimensions(given, [&offers, terms = given_terms](const TileView tile, auto rows) {
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      rows = {tile, at};
      PartTops tops(offers, at);
      tracked_offers(tile.group, terms, tops);
      const Doubles mean_best = part_of(*tile.group.mean_best, at);
      Doubles place = {};
      for (std::int32_t j = 0; j < tile.group.active; ++j, place += 1) {
        const std::int32_t k = tile.columns[j];
        const Doubles similarity = rows(k);
        tops.consider(update_slot(tile.group.shortfalls[j].lane + at, similarity,
                                  plain_responsibility(similarity, terms.last_gain, mean_best),
                                  all(terms.availability[k]), all(terms.surplus[k]), terms),
                      place);
      }
    }
  });
}

void tile_tail_offers(const TileView& given, const ColumnTerms& given_terms, double scale,
                      double floor, GroupOffers& offers) {
  with_dimensions(given, [=, &offers, terms = given_terms](const TileView tile, auto rows) {
    constexpr std::int32_t kRun = 64;
    std::int32_t found[kRun + kFoundPadding];
    for (std::int32_t first = tile.group.active; first < tile.group.length; first += kRun) {
      if (terms.largest_availability + scale * tile.closeness[first] <= floor) break;
      std::int32_t *end = found, j = first;
      const std::int32_t last = smaller(first + kRun, tile.group.length);
      for (; j + kDoubles <= last; j += kDoubles) {
        const Doubles bounds =
            gather(terms.availability, tile.columns + j) + scale * widen(tile.closeness + j);
        append_lanes(at_most(all(floor), bounds), j, end);
      }
      for (; j < last; ++j) {
        *end = j;
        end += terms.availability[tile.columns[j]] + scale * tile.closeness[j] >= floor;
      }
      for (int at = 0; at < kGroupRows && end != found; at += kDoubles) {
        rows = {tile, at};
        PartTops tops(offers, at);
        for (const std::int32_t* slot = found; slot != end; ++slot) {
          const std::int32_t k = tile.columns[*slot];
          const Doubles shortfall = part_of(tile.group.shortfalls[*slot], at);
          tops.consider(offer(all(terms.availability[k]), shortfall, terms.decay, rows(k)),
                        all(static_cast<double>(*slot)));
        }
      }
    }
  });
}

void tile_unlisted_offers(const TileView& given, const ColumnTerms& terms,
                          const std::int32_t* columns, std::int32_t count, int middle,
                          double threshold, GroupOffers& offers) {
  with_dimensions(given, [&](const TileView tile, auto rows) {
    const decltype(rows) middle_rows(tile, middle / kDoubles * kDoubles);
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      rows = {tile, at};
      PartTops tops(offers, at);
      for (std::int32_t j = 0; j < count; ++j) {
        const std::int32_t k = columns[j];
        const Doubles similarity = rows(k), column = all(static_cast<double>(k));
        Doubles offered = terms.availability[k] + similarity;
        if (!tops.is_beaten_by(offered) || middle_rows(k)[middle % kDoubles] > threshold) continue;
        auto is_absent = lane_numbers() + (tile.first_row + at) == column;
        for (std::int32_t t = 0; t < tile.group.tracked_count; ++t) {
          const auto tracked = load<HalfInts>(tile.group.tracked[t].column.lane + at);
          is_absent |= __builtin_convertvector(tracked, Doubles) == column;
        }
        offered = is_absent ? all(-kInf) : offered;
        const auto wins = offered > tops.first;
        store(offers.unlisted_column.lane + at,
              wins ? column : part_of(offers.unlisted_column, at));
        store(offers.unlisted_similarity.lane + at,
              wins ? similarity : part_of(offers.unlisted_similarity, at));
        tops.consider(offered, all(double{kUnlisted}));
      }
    }
  });
}

void tile_support(const TileView& given, const ColumnTerms& terms, const GroupOffers& offers,
                  Lanes* const scratch, double* const support) {
  tracked_support(given.group, terms, offers, scratch);
  for (int lane = 0; lane < kGroupRows; ++lane)
    scatter_tracked(given.group, scratch, lane, support);
  with_dimensions(given, [support, gain = terms.gain](const TileView tile, auto any_rows) {
    decltype(any_rows) rows[kSumParts];
    Doubles mean_best[kSumParts];
    for (int part = 0; part < kSumParts; ++part) {
      rows[part] = {tile, part * kDoubles};
      mean_best[part] = part_of(*tile.group.mean_best, part * kDoubles);
    }
    for (std::int32_t j = 0; j < tile.group.active; ++j) {
      const std::int32_t k = tile.columns[j];
      Doubles positive[kSumParts];
      for (int part = 0; part < kSumParts; ++part) {
        positive[part] = listed_support(plain_responsibility(rows[part](k), gain, mean_best[part]),
                                        part_of(tile.group.shortfalls[j], part * kDoubles));
      }
      support[k] += sum_lanes(positive);
    }
  });
}

}  // namespace
}  // namespace affinityprop
