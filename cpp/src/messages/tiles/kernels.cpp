// Rounding keeps order, so the bounds on offers, which take the same steps as the values, need no
// slack. The kernels copy their arguments, so that the compiler knows that no store changes them.

#include "messages/tiles/kernels.hpp"

#include "messages/pruned/identities.hpp"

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
    const PageBox* const boxes = pages.boxes;
    FoundPage* end = found;
    for (std::int32_t j = 0, last = boxes[0].next; j < last;) {
      const PageBox& box = boxes[j];
      const unsigned bits = lanes_where([&](int at) {
        const Doubles distance = square([&](int axis) {
          return gap(part_of(probes.low[axis], at), part_of(probes.high[axis], at), box.low[axis],
                     box.high[axis]);
        });
        const Doubles bound = box.largest_availability + part_of(probes.factor, at) * distance;
        return at_most(distance, part_of(probes.radius, at)) &
               at_most(part_of(probes.floor, at), bound);
      });
      *end = {j, bits};
      end += bits && box.page >= 0;
      j = bits ? j + 1 : box.next;
    }
    return static_cast<std::int32_t>(end - found);
  }

  static void tracked_offers(const TileView& given, const PagesView& given_pages,
                             const ColumnTerms& terms, GroupOffers& offers) {
    const TileView tile = given;
    const PagesView pages = given_pages;
    update_shortfalls(tile.tracked, tile.tracked_count, *tile.mean_best, terms, offers,
                      [&](std::int32_t j, int at) {
                        const std::int32_t k = tile.positions[j];
                        return EntryTerms{all(static_cast<double>(k)),
                                          similarity(*tile.rows, at, pages, k),
                                          all(pages.availability[k]), all(pages.surplus[k])};
                      });
  }

  static bool challenges(const TileRows& rows, const PagesView& pages, std::int32_t position,
                         const GroupOffers& offers, Lanes& similarities) {
    return lanes_where([&](int at) {
      const Doubles s = similarity(rows, at, pages, position);
      store(similarities.lane + at, s);
      return at_most(part_of(offers.second, at), pages.availability[position] + s);
    });
  }

  static bool is_tracked(const TileView& tile, std::int32_t position) {
    static_assert(kTrackedPadding % kFloats == 0);
    Ints equal = {};
    for (std::int32_t j = 0; j < tile.tracked_count; j += kFloats) {
      equal |= load<Ints>(tile.positions + j) == position;
    }
    return at_most(convert<Floats>(equal), all(-1.0f));
  }

  static std::int32_t find_challengers(const TileView& tile, const PagesView& pages,
                                       const Findings& found, const GroupOffers& offers,
                                       std::int32_t* const positions) {
    const Probes& probe = *found.probes;
    const int lane = found.lane;
    std::int32_t* end = positions;
    for (std::int32_t j = 0; j < found.count; ++j) {
      if (!(found.pages[j].probes >> lane & 1)) continue;
      const std::int32_t page = pages.boxes[found.pages[j].box].page;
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
    Lanes unused;
    for (const std::int32_t* k = positions; k != end; ++k) {
      const std::int32_t position = positions[kept] = *k;
      kept +=
          !is_tracked(tile, position) && challenges(*tile.rows, pages, position, offers, unused);
    }
    return kept;
  }

  static void admit(const TileView& tile, const PagesView& pages, double decay,
                    GroupOffers& offers) {
    const std::int32_t j = tile.tracked_count - 1, k = tile.positions[j];
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      PartTops(offers, at)
          .consider(offer(all(pages.availability[k]), part_of(tile.tracked[j].shortfall, at), decay,
                          similarity(*tile.rows, at, pages, k)),
                    all(static_cast<double>(k)));
    }
  }

  static std::int32_t find_reached(const TileRows& rows, const Lanes& reach, const PagesView& pages,
                                   const Findings& found, std::int32_t* const reached) {
    std::int32_t count = 0;
    for (std::int32_t j = 0; j < found.count; ++j) {
      const PageBox& box = pages.boxes[found.pages[j].box];
      reached[count] = box.page;
      count += 0 != lanes_where([&](int at) {
                 const Doubles distance = square([&](int axis) {
                   const Doubles row = part_of(rows.coordinates[axis], at);
                   return gap(row, row, box.low[axis], box.high[axis]);
                 });
                 return at_most(part_of(reach, at), part_of(rows.factor, at) * distance);
               });
    }
    return count;
  }

  /// With the columns in the lanes, each sum runs over the rows in order on any instruction set.
  template <bool has_diagonal>
  AFFINITYPROP_INLINE static void add_row_by_row(const TileRows& rows, const Lanes& scaled_factor,
                                                 const Lanes& mean_best, const PagesView& pages,
                                                 std::int64_t page,
                                                 double* AFFINITYPROP_RESTRICT support) {
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      const Doubles own_lane = part_of(pages.points[page], at) - rows.first_row;
      Doubles sum = widen(support + page * kGroupRows + at);
      AFFINITYPROP_UNROLL
      for (int lane = 0; lane < kGroupRows; ++lane) {
        const Doubles distance = square([&](int axis) {
          return part_of(pages.coordinates[page * dimensions + axis], at) -
                 rows.coordinates[axis].lane[lane];
        });
        const Doubles positive = positive_part(
            plain_responsibility(distance, scaled_factor.lane[lane], all(mean_best.lane[lane])));
        sum += has_diagonal ? where(own_lane == lane, Doubles{}, positive) : positive;
      }
      store(support + page * kGroupRows + at, sum);
    }
  }

  /// Near the centroid every row's responsibility is positive, and their sum is a function of the
  /// distance from it. Far off none is. Only the pages between, and the tile's own, go row by row.
  static void add_plain_support(const TileView& tile, const PagesView& given_pages, double gain,
                                const std::int32_t* reached, std::int32_t count,
                                std::int32_t* const scratch,
                                double* AFFINITYPROP_RESTRICT support) {
    const PagesView pages = given_pages;
    const TileRows& rows = *tile.rows;
    const Lanes mean_best = *tile.mean_best;
    Lanes scaled_factor;
    Doubles means[kSumParts], own = {}, inner = all(-kInf), outer = {};
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      const Doubles factor = gain * part_of(rows.factor, at), spread = part_of(rows.spread, at);
      const Doubles mean = means[at / kDoubles] = part_of(mean_best, at);
      const Doubles radius = square_root(positive_part(mean / factor));
      store(scaled_factor.lane + at, factor);
      own = larger(own, spread);
      inner = larger(inner, spread - radius);
      outer = larger(outer, spread + radius);
    }
    own = largest_lane(own) * (1 + 1e-9);
    inner = positive_part(-largest_lane(inner));
    outer = largest_lane(outer);
    const double slope = gain * rows.mass, peak = gain * rows.at_centroid - sum_lanes(means);

    std::int32_t* end = scratch;
    for (std::int32_t j = 0; j < count; ++j) {
      const std::int64_t page = reached[j];
      Doubles distances[kSumParts], nearest = all(kInf), farthest = {};
      for (int at = 0; at < kGroupRows; at += kDoubles) {
        const Doubles distance = distances[at / kDoubles] = square([&](int axis) {
          const Doubles column = part_of(pages.coordinates[page * dimensions + axis], at);
          return (column - rows.coordinates[axis].lane[0]) - rows.centroid[axis];
        });
        nearest = smaller(nearest, distance);
        farthest = larger(farthest, distance);
      }
      const bool is_own = at_most(nearest, own * own);
      if (is_own | (at_most(inner * inner, farthest) != 0)) {
        *end = is_own ? ~reached[j] : reached[j];
        end += at_most(nearest, outer * outer) != 0;
        continue;
      }
      for (int at = 0; at < kGroupRows; at += kDoubles) {
        double* const sums = support + page * kGroupRows + at;
        store(sums, widen(sums) + (peak + slope * distances[at / kDoubles]));
      }
    }
    for (const std::int32_t* page = scratch; page != end; ++page) {
      *page < 0 ? add_row_by_row<true>(rows, scaled_factor, mean_best, pages, ~*page, support)
                : add_row_by_row<false>(rows, scaled_factor, mean_best, pages, *page, support);
    }
  }

  static void add_bonus_support(const TileView& given, const FormerWinners& given_former,
                                const PagesView& given_pages, const ColumnTerms& given_terms,
                                const GroupOffers& offers, double* AFFINITYPROP_RESTRICT support) {
    const TileView tile = given;
    const FormerWinners former = given_former;
    const PagesView pages = given_pages;
    const ColumnTerms terms = given_terms;
    Doubles added[kSumParts];
    for (std::int32_t j = 0; j < tile.tracked_count; ++j) {
      const std::int32_t k = tile.positions[j];
      for (int at = 0; at < kGroupRows; at += kDoubles) {
        added[at / kDoubles] =
            update_bonus(tile.tracked[j], at, all(static_cast<double>(k)),
                         similarity(*tile.rows, at, pages, k), *tile.mean_best, terms, offers);
      }
      support[k] += sum_lanes(added);
    }
    for (std::int32_t j = 0; j < former.count; ++j) {
      const FormerWinner column = former.columns[j];
      if (column.epoch < former.first_epoch) continue;
      const double fade = former.fades[column.epoch - former.first_epoch];
      for (int at = 0; at < kGroupRows; at += kDoubles) {
        added[at / kDoubles] = added_support(fade * part_of(former.bonuses[j], at),
                                             similarity(*tile.rows, at, pages, column.position),
                                             terms.gain, part_of(*tile.mean_best, at));
      }
      support[column.position] += sum_lanes(added);
    }
  }

  static constexpr TileKernels table = {
      walk,  tracked_offers, challenges,        find_challengers,
      admit, find_reached,   add_plain_support, add_bonus_support};
};

}  // namespace

const TileKernelsByDimensions AFFINITYPROP_THIS_SET(tile_kernels) = {
    {Tiles<2>::table, Tiles<3>::table}};

}  // namespace affinityprop
