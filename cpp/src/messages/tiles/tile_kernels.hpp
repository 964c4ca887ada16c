#pragma once

// The inner loops over tiles and pages. Rounding keeps order, so the bounds, which take the same
// steps as the values, need no slack.

#include "messages/group_kernels.hpp"

namespace affinityprop {
namespace {

template <int dimensions>
struct Tiles {
  /// The squared length of `difference(axis)`.
  template <class Difference>
  static Doubles square(Difference&& difference) {
    Doubles sum = difference(0) * difference(0);
    for (int axis = 1; axis < dimensions; ++axis) sum += difference(axis) * difference(axis);
    return sum;
  }

  /// From lanes of intervals to one interval, along an axis.
  static Doubles gap(Doubles lows, Doubles highs, double low, double high) {
    return positive_part(larger(lows - high, low - highs));
  }

  static Doubles similarity(const TileRows& rows, int at, const PagesView& pages,
                            std::int32_t position) {
    const auto place = static_cast<std::uint32_t>(position);
    const Lanes* const page = pages.coordinates + place / kGroupRows * dimensions;
    return part_of(rows.factor, at) * square([&](int axis) {
             return part_of(rows.coordinates[axis], at) - page[axis].lane[place % kGroupRows];
           });
  }

  static std::int32_t walk(const PagesView& pages, const Probes& given, FoundPage* const found) {
    const Probes probes = given;
    const PageNode* const nodes = pages.nodes;
    FoundPage* end = found;
    for (std::int32_t j = 0, last = nodes[0].next; j < last;) {
      const PageNode& node = nodes[j];
      const unsigned bits = lanes_where([&](int at) {
        const Doubles distance = square([&](int axis) {
          return gap(part_of(probes.low[axis], at), part_of(probes.high[axis], at), node.low[axis],
                     node.high[axis]);
        });
        const Doubles bound = node.largest_availability + part_of(probes.factor, at) * distance;
        return at_most(distance, part_of(probes.radius, at)) &
               at_most(part_of(probes.floor, at), bound);
      });
      *end = {j, bits};
      end += bits && node.page >= 0;
      j = bits ? j + 1 : node.next;
    }
    return static_cast<std::int32_t>(end - found);
  }

  static void tracked_offers(const TileView& given, const PagesView& given_pages,
                             const ColumnTerms& given_terms, GroupOffers& offers) {
    const TileView tile = given;
    const PagesView pages = given_pages;
    const ColumnTerms terms = given_terms;
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      PartTops tops(offers, at);
      const Doubles mean_best = part_of(tile.rows->mean_best.now, at);
      for (std::int32_t j = 0; j < tile.tracked_count; ++j) {
        const std::int32_t k = tile.positions[j];
        tops.consider(
            tracked_offer(tile.tracked[j], at, similarity(*tile.rows, at, pages, k), mean_best,
                          all(pages.availability[k]), all(pages.surplus[k]), terms),
            all(static_cast<double>(k)));
      }
    }
  }

  static bool challenges(const TileRows& rows, const PagesView& pages, std::int32_t position,
                         const GroupOffers& offers) {
    return lanes_where([&](int at) {
      return at_most(part_of(offers.second, at),
                     pages.availability[position] + similarity(rows, at, pages, position));
    });
  }

  static bool is_tracked(const TileView& tile, std::int32_t position) {
    static_assert(kTrackedPadding % kFloats == 0);
    Ints equal = {};
    for (std::int32_t j = 0; j < tile.tracked_count; j += kFloats) {
      equal |= load<Ints>(tile.positions + j) == position;
    }
    return at_most(__builtin_convertvector(equal, Floats), all(-1.0f));
  }

  static std::int32_t find_challengers(const TileView& tile, const PagesView& pages,
                                       const Findings& found, const GroupOffers& offers,
                                       std::int32_t* const positions) {
    const Probes& probe = *found.probes;
    const int lane = found.lane;
    std::int32_t* end = positions;
    for (std::int32_t j = 0; j < found.count; ++j) {
      if (!(found.pages[j].probes >> lane & 1)) continue;
      const std::int32_t page = pages.nodes[found.pages[j].node].page;
      const unsigned bits = lanes_where([&](int at) {
        const Doubles distance = square([&](int axis) {
          const Doubles column = part_of(pages.coordinates[page * dimensions + axis], at);
          return gap(column, column, probe.low[axis].lane[lane], probe.high[axis].lane[lane]);
        });
        return at_most(all(probe.floor.lane[lane]),
                       widen(pages.availability + page * kGroupRows + at) +
                           probe.factor.lane[lane] * distance);
      });
      append_lanes(bits, page * kGroupRows, end);
    }
    std::int32_t kept = 0;
    for (const std::int32_t* k = positions; k != end; ++k) {
      const std::int32_t position = positions[kept] = *k;
      kept += !is_tracked(tile, position) && challenges(*tile.rows, pages, position, offers);
    }
    return kept;
  }

  static const double* surplus_at(const PagesView& pages, const Window& window,
                                  std::uint32_t position) {
    const std::int32_t point = pages.points[position / kGroupRows].lane[position % kGroupRows];
    return point < 0 ? window.no_surplus : window.surplus[point];
  }

  static Doubles replayed(Doubles shortfall, Doubles s, Doubles bonus, const Lanes* mean_best,
                          int at, const Window& window, const double* surplus) {
    return replay(
        shortfall, s, window,
        [&](int step) { return part_of(mean_best[step], at) - window.fade[step] * bonus; },
        [&](int step) { return all(surplus[step]); });
  }

  static void replay_column(const TileRows& rows, const PagesView& pages, std::int32_t position,
                            const Window& window, const Lanes* mean_best, const double* surplus,
                            Lanes& shortfalls) {
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      store(shortfalls.lane + at,
            replayed(part_of(shortfalls, at), similarity(rows, at, pages, position), Doubles{},
                     mean_best, at, window, surplus));
    }
  }

  static void admit(const TileView& tile, const PagesView& pages, const Window& window,
                    const ColumnTerms& terms, GroupOffers& offers) {
    TrackedColumn& column = tile.tracked[tile.tracked_count - 1];
    const std::int32_t k = tile.positions[tile.tracked_count - 1];
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      const Doubles s = similarity(*tile.rows, at, pages, k), bonus = part_of(column.bonus, at);
      const Doubles shortfall =
          replayed(part_of(column.shortfall, at), s, bonus, tile.rows->mean_best.past, at, window,
                   surplus_at(pages, window, k));
      store(column.shortfall.lane + at, shortfall);
      store(column.bonus.lane + at, window.fade[larger(window.steps - 1, 0)] * bonus);
      PartTops(offers, at)
          .consider(offer(all(pages.availability[k]), shortfall, terms.decay, s),
                    all(static_cast<double>(k)));
    }
  }

  static std::int32_t find_reached(const TileRows& rows, const PagesView& pages,
                                   const Findings& found, std::int32_t* const reached) {
    std::int32_t count = 0;
    for (std::int32_t j = 0; j < found.count; ++j) {
      const PageNode& node = pages.nodes[found.pages[j].node];
      reached[count] = node.page;
      count += 0 != lanes_where([&](int at) {
                 const Doubles distance = square([&](int axis) {
                   const Doubles row = part_of(rows.coordinates[axis], at);
                   return gap(row, row, node.low[axis], node.high[axis]);
                 });
                 return at_most(part_of(rows.reach, at), part_of(rows.factor, at) * distance);
               });
    }
    return count;
  }

  /// With the columns in the lanes, each sum runs over the rows in order on any instruction set.
  template <bool has_diagonal>
  static void add_page_support(const TileRows& rows, const Lanes& scaled_factor,
                               const Lanes* coordinates, const LaneIndices& points,
                               double* AFFINITYPROP_RESTRICT support) {
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      const Doubles own_lane = part_of(points, at) - rows.first_row;
      Doubles sum = widen(support + at);
      AFFINITYPROP_UNROLL
      for (int lane = 0; lane < kGroupRows; ++lane) {
        const Doubles distance = square([&](int axis) {
          return part_of(coordinates[axis], at) - rows.coordinates[axis].lane[lane];
        });
        const Doubles positive = positive_part(plain_responsibility(
            distance, scaled_factor.lane[lane], all(rows.mean_best.now.lane[lane])));
        sum += has_diagonal ? (own_lane == lane ? Doubles{} : positive) : positive;
      }
      store(support + at, sum);
    }
  }

  static void add_support(const TileView& given, const PagesView& given_pages,
                          const ColumnTerms& given_terms, const GroupOffers& offers,
                          const std::int32_t* active, std::int32_t count,
                          double* AFFINITYPROP_RESTRICT support) {
    const TileView tile = given;
    const PagesView pages = given_pages;
    const TileRows& rows = *tile.rows;
    const ColumnTerms terms = given_terms;
    Lanes scaled_factor;
    for (int lane = 0; lane < kGroupRows; ++lane) {
      scaled_factor.lane[lane] = terms.gain * rows.factor.lane[lane];
    }
    for (std::int32_t j = 0; j < count; ++j) {
      const std::int64_t page = active[j];
      const Lanes* const coordinates = pages.coordinates + page * dimensions;
      const LaneIndices& points = pages.points[page];
      const bool has_diagonal = lanes_where([&](int at) {
        const Doubles own_lane = part_of(points, at) - rows.first_row;
        return at_most(Doubles{}, own_lane) & at_most(own_lane, all(kGroupRows - 1.0));
      });
      double* const sums = support + page * kGroupRows;
      has_diagonal ? add_page_support<true>(rows, scaled_factor, coordinates, points, sums)
                   : add_page_support<false>(rows, scaled_factor, coordinates, points, sums);
    }
    // The pages gave the plain responsibilities, so only what a bonus adds to one is left.
    for (std::int32_t j = 0; j < tile.tracked_count; ++j) {
      const std::int32_t k = tile.positions[j];
      Doubles added[kSumParts];
      for (int at = 0; at < kGroupRows; at += kDoubles) {
        added[at / kDoubles] =
            bonus_support(tile.tracked[j].bonus, at, all(static_cast<double>(k)),
                          similarity(rows, at, pages, k), rows.mean_best.now, terms, offers);
      }
      support[k] += sum_lanes(added);
    }
  }

  static void add_resting_support(const TileRows& rows, const PagesView& given_pages,
                                  const RestingView& given, double gain, double fade,
                                  double* AFFINITYPROP_RESTRICT support) {
    const PagesView pages = given_pages;
    const RestingView resting = given;
    for (std::int32_t j = 0; j < resting.count; ++j) {
      const std::int32_t k = resting.positions[j];
      Doubles added[kSumParts];
      for (int at = 0; at < kGroupRows; at += kDoubles) {
        added[at / kDoubles] =
            added_support(fade * part_of(resting.bonuses[j], at), similarity(rows, at, pages, k),
                          gain, part_of(rows.mean_best.now, at));
      }
      support[k] += sum_lanes(added);
    }
  }

  static void catch_up_resting(const TileRows& rows, const PagesView& pages, const Window& window,
                               const RestingView& resting) {
    for (std::int32_t j = 0; j < resting.count; ++j) {
      const std::int32_t k = resting.positions[j];
      for (int at = 0; at < kGroupRows; at += kDoubles) {
        store(resting.shortfalls[j].lane + at,
              replayed(part_of(resting.shortfalls[j], at), similarity(rows, at, pages, k),
                       part_of(resting.bonuses[j], at), rows.mean_best.past, at, window,
                       surplus_at(pages, window, k)));
      }
    }
  }

  /// Without a surplus, a responsibility that was positive at every step sinks its shortfall by a
  /// linear function of the similarity.
  static void catch_up(const TileRows& rows, const PagesView& pages, const Window& window,
                       const std::int32_t* active, std::int32_t count, Lanes* const* shortfalls) {
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      double slope = 0;
      Doubles intercept = {}, never = all(kInf), always = all(-kInf);
      for (std::int32_t step = 0; step < window.steps; ++step) {
        const Doubles mean_best = part_of(rows.mean_best.past[step], at);
        slope += window.sinking_rate[step] * window.gain[step];
        intercept += window.sinking_rate[step] * mean_best;
        never = smaller(never, mean_best / window.gain[step]);
        always = larger(always, mean_best / window.gain[step]);
      }
      for (std::int32_t j = 0; j < count; ++j) {
        for (int lane = 0; lane < kGroupRows; ++lane) {
          const std::int32_t k = active[j] * kGroupRows + lane;
          const double* const surplus = surplus_at(pages, window, k);
          const Doubles s = similarity(rows, at, pages, k), old = part_of(shortfalls[j][lane], at);
          const Doubles linear_above = surplus == window.no_surplus ? always : all(kInf);
          Doubles between = old;
          if (~(at_most(s, never) | at_most(linear_above, s)) & ((1u << kDoubles) - 1)) {
            between = replayed(old, s, Doubles{}, rows.mean_best.past, at, window, surplus);
          }
          const Doubles linear = old - positive_part(slope * s - intercept);
          store(shortfalls[j][lane].lane + at,
                s <= never ? old : (linear_above <= s ? linear : between));
        }
      }
    }
  }

  static constexpr TileKernels table = {
      walk,         tracked_offers, challenges,          find_challengers, replay_column,   admit,
      find_reached, add_support,    add_resting_support, catch_up,         catch_up_resting};
};

}  // namespace
}  // namespace affinityprop
