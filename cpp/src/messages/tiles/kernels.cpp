// Rounding keeps order, so the bounds on offers, which take the same steps as the values, need no
// slack. The kernels copy their arguments, so that the compiler knows that no store changes them.

#include "messages/tiles/kernels.hpp"

#include "messages/pruned/identities.hpp"

namespace affinityprop {
namespace {

/// A disc's radius may change by this share of its tile's before the shares are found anew.
constexpr double kLeeway = 0.2;

inline void mark(const PageSums& support, std::size_t page) {
  support.pages[page / 64] |= std::uint64_t{1} << page % 64;
}

struct Verdict {
  std::uint32_t concerned, done;
};

/// The sums of a batch's values over every subset of each four rows.
struct SubsetSums {
  static constexpr int kFours = kBatchRows / 4;

  explicit SubsetSums(const double* values) {
    for (int four = 0; four < kFours; ++four) {
      sums[four][0] = 0;
      AFFINITYPROP_UNROLL
      for (int rows = 1; rows < 16; ++rows) {
        sums[four][rows] = sums[four][rows & (rows - 1)] + values[4 * four + lowest_bit(rows)];
      }
    }
  }

  double of(std::uint64_t rows) const {
    double parts[4];
    AFFINITYPROP_UNROLL
    for (int four = 0; four < kFours; ++four) {
      const double sum = sums[four][rows >> 4 * four & 15];
      parts[four % 4] = four < 4 ? sum : parts[four % 4] + sum;
    }
    return (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }

  double sums[kFours][16];
};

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

  /// Visits the tree level by level, so that no test waits for the one before. `test(box)` gives
  /// the tiles that a box concerns, and those that need not look inside. Returns the number found.
  template <class Test>
  AFFINITYPROP_INLINE static std::int32_t descend(const PageBox* boxes, const Walk walk,
                                                  Test&& test) {
    Visit *end = walk.queue, *found = walk.found;
    *end++ = {0, kAllLanes};
    for (const Visit* next = walk.queue; next != end; ++next) {
      const Visit visit = *next;
      const std::int32_t pages = boxes[visit.box].pages;
      const Verdict verdict = test(boxes[visit.box]);
      const std::uint32_t tiles = visit.tiles & verdict.concerned;
      const std::uint32_t deeper = tiles & ~verdict.done & -std::uint32_t{pages > 1};
      *found = {visit.box, tiles ^ deeper};
      found += tiles != deeper;
      end[0] = {visit.box + 1, deeper};
      end[1] = {visit.box + (pages & ~1), deeper};
      end += 2 * (deeper != 0);
    }
    return static_cast<std::int32_t>(found - walk.found);
  }

  static std::int32_t find_pages(const BatchRows& batch, const PagesView& pages,
                                 const Probes& given, const Walk& walk) {
    const Probes probes = given;
    return descend(pages.boxes, walk, [&](const PageBox& box) {
      const unsigned tiles = lanes_where([&](int at) {
        const Doubles distance = square([&](int axis) {
          return gap(part_of(batch.low[axis], at), part_of(batch.high[axis], at), box.low[axis],
                     box.high[axis]);
        });
        const Doubles bound =
            box.largest_availability + part_of(batch.largest_factor, at) * distance;
        return at_most(distance, part_of(probes.radius, at)) &
               at_most(part_of(probes.floor, at), bound);
      });
      return Verdict{tiles, 0};
    });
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

  static std::int32_t next_challenger(const TileView& tile, const PagesView& pages, Findings& found,
                                      const GroupOffers& offers, Lanes& similarities) {
    const BatchRows& batch = *found.batch;
    const int lane = found.lane;
    Doubles lowest = all(kInf);
    for (int at = 0; at < kGroupRows; at += kDoubles) {
      lowest = smaller(lowest, part_of(offers.second, at));
    }
    // Finite, so that it keeps out the padding.
    const Doubles floor = larger(-largest_lane(-lowest), all(-DBL_MAX));
    // Row by row, as the bound for the whole tile is loose where weights differ.
    const auto is_near = [&](const PageBox& box) {
      return lanes_where([&](int at) {
        const Distances distances(
            box, [&](int axis) { return part_of(tile.rows->coordinates[axis], at); });
        return at_most(
            part_of(offers.second, at),
            box.largest_availability + part_of(tile.rows->factor, at) * distances.nearest);
      });
    };
    unsigned columns = found.columns;
    std::int32_t page = found.page;
    for (const Visit* leaf = found.next;; ++leaf) {
      for (; columns; columns &= columns - 1) {
        const std::int32_t position = page * kGroupRows + lowest_bit(columns);
        if (!challenges(*tile.rows, pages, position, offers, similarities) ||
            is_tracked(tile, position)) {
          continue;
        }
        found = {&batch, lane, leaf, found.end, page, columns & (columns - 1)};
        return position;
      }
      while (leaf != found.end && !(leaf->tiles >> lane & 1 && is_near(pages.boxes[leaf->box])))
        ++leaf;
      if (leaf == found.end) return -1;
      page = pages.boxes[leaf->box].first_page;
      columns = lanes_where([&](int at) {
        const Doubles distance = square([&](int axis) {
          const Doubles column = part_of(pages.coordinates[page * dimensions + axis], at);
          return gap(column, column, batch.low[axis].lane[lane], batch.high[axis].lane[lane]);
        });
        return at_most(floor, widen(pages.availability + page * kGroupRows + at) +
                                  batch.largest_factor.lane[lane] * distance);
      });
    }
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

  /// Negative for a row that supports nothing.
  static Doubles squared_radius(const Discs& discs, int row, double gain) {
    return widen(discs.mean_best + row) / (gain * widen(discs.factor + row));
  }

  static bool fits(const Discs& discs, double gain, const Leeway& leeway) {
    unsigned bits = ~0u;
    for (int row = 0; row < kBatchRows; row += kDoubles) {
      const Doubles now = squared_radius(discs, row, gain);
      bits &= at_most(widen(leeway.least + row), now) & at_most(now, widen(leeway.most + row));
    }
    return bits == (1u << kDoubles) - 1;
  }

  /// From points to a box, squared.
  struct Distances {
    template <class Point>
    Distances(const PageBox& box, Point&& point) {
      for (int axis = 0; axis < dimensions; ++axis) to_corner[axis] = box.low[axis] - point(axis);
      const auto beyond = [&](int axis) { return point(axis) - box.high[axis]; };
      nearest =
          square([&](int axis) { return positive_part(larger(to_corner[axis], beyond(axis))); });
      farthest = square([&](int axis) { return smaller(to_corner[axis], beyond(axis)); });
    }

    Doubles to_corner[dimensions], nearest, farthest;
  };

  /// Within the squared distance `inner` of a tile's middle, a column is in all its discs, and
  /// beyond `outer` in none.
  struct Rings {
    Lanes middle[dimensions], inner, outer;
  };

  static void draw_ring(const BatchRows& batch, int tile, const Discs& discs, double gain,
                        Leeway& leeway, Rings& rings) {
    for (int axis = 0; axis < dimensions; ++axis) {
      const double low = batch.low[axis].lane[tile];
      rings.middle[axis].lane[tile] = low + (batch.high[axis].lane[tile] - low) / 2;
    }
    const Doubles play = kLeeway * square_root(square([&](int axis) {
                           return all(rings.middle[axis].lane[tile] - batch.low[axis].lane[tile]);
                         }));
    Doubles inner = all(-kInf), outer = all(-1.0);
    for (int row = tile * kGroupRows; row < (tile + 1) * kGroupRows; row += kDoubles) {
      const Doubles now = squared_radius(discs, row, gain),
                    radius = square_root(positive_part(now));
      const Doubles least = radius - play, most = radius + play;
      store(leeway.least + row, where(least > 0, least * least, all(-kInf)));
      store(leeway.most + row, where(now < 0, all(-DBL_MIN), most * most));
      const Doubles spread = square_root(square([&](int axis) {
        return widen(discs.centres[axis] + row) - rings.middle[axis].lane[tile];
      }));
      inner = larger(inner, where(least > 0, spread - least, all(1.0)));
      outer = larger(outer, where(now < 0, all(-1.0), spread + most));
    }
    const auto signed_square = [](double value) { return value * larger(value, -value); };
    rings.inner.lane[tile] = signed_square(-largest_lane(inner)[0]);
    rings.outer.lane[tile] = signed_square(largest_lane(outer)[0]);
  }

  static Share share_of(const Discs& discs, const Leeway& leeway, const PageBox& box, Visit visit) {
    Share share = {};
    Doubles mass[kSumParts] = {}, slope[dimensions][kSumParts] = {}, value[kSumParts] = {};
    for (std::uint32_t tiles = visit.tiles; tiles; tiles &= tiles - 1) {
      for (int part = 0; part < kSumParts; ++part) {
        const int row = lowest_bit(tiles) * kGroupRows + part * kDoubles;
        const Distances distances(box, [&](int axis) { return widen(discs.centres[axis] + row); });
        // Above the pages there are only boxes that the ring has shown to be covered.
        const Doubles least = box.pages > 1 ? all(kInf) : widen(leeway.least + row);
        share.covering |= std::uint64_t{at_most(distances.farthest, least)} << row;
        share.crossing |= std::uint64_t{at_most(distances.nearest, widen(leeway.most + row))}
                          << row;
        const Doubles factor =
            where(distances.farthest <= least, widen(discs.factor + row), Doubles{});
        mass[part] += factor;
        for (int axis = 0; axis < dimensions; ++axis) {
          const Doubles moment = factor * distances.to_corner[axis];
          slope[axis][part] += moment;
          value[part] += moment * distances.to_corner[axis];
        }
      }
    }
    share.crossing &= ~share.covering;
    share.mass = sum_lanes(mass);
    for (int axis = 0; axis < dimensions; ++axis) share.slope[axis] = 2 * sum_lanes(slope[axis]);
    share.value = sum_lanes(value);
    share.box = visit.box;
    return share;
  }

  static std::int32_t find_shares(const BatchRows& batch, const Discs& discs,
                                  const PagesView& pages, double gain, const Walk& walk,
                                  Leeway& leeway, Share* const shares) {
    Rings rings;
    for (int tile = 0; tile < kGroupRows; ++tile)
      draw_ring(batch, tile, discs, gain, leeway, rings);
    const std::int32_t count = descend(pages.boxes, walk, [&](const PageBox& box) {
      Verdict verdict = {};
      for (int at = 0; at < kGroupRows; at += kDoubles) {
        const Distances distances(box, [&](int axis) { return part_of(rings.middle[axis], at); });
        verdict.concerned |= at_most(distances.nearest, part_of(rings.outer, at)) << at;
        verdict.done |= at_most(distances.farthest, part_of(rings.inner, at)) << at;
      }
      return verdict;
    });
    Share* end = shares;
    for (const Visit* visit = walk.found; visit != walk.found + count; ++visit) {
      *end = share_of(discs, leeway, pages.boxes[visit->box], *visit);
      end += (end->covering | end->crossing) != 0;
    }
    return static_cast<std::int32_t>(end - shares);
  }

  /// With the columns in the lanes, each sum runs over the rows in order on any instruction set.
  static void add_plain_support(const Discs& discs, const Share* shares, std::int32_t count,
                                const PagesView& given_pages, double gain,
                                const PageSums& given_support) {
    const PagesView pages = given_pages;
    const PageSums support = given_support;
    const SubsetSums mean_bests(discs.mean_best);
    double factors[kBatchRows];
    for (int row = 0; row < kBatchRows; ++row) factors[row] = gain * discs.factor[row];
    for (std::int32_t j = 0; j < count; ++j) {
      const Share share = shares[j];
      const PageBox& box = pages.boxes[share.box];
      const double mean_best = mean_bests.of(share.covering);
      for (std::size_t page = box.first_page, last = page + box.pages; page < last; ++page) {
        Doubles sums[kSumParts], columns[kSumParts][dimensions];
        for (int at = 0, part = 0; at < kGroupRows; at += kDoubles, ++part) {
          Doubles similarity = all(share.value);
          for (int axis = 0; axis < dimensions; ++axis) {
            columns[part][axis] = part_of(pages.coordinates[page * dimensions + axis], at);
            const Doubles z = columns[part][axis] - box.low[axis];
            similarity += z * (share.mass * z + share.slope[axis]);
          }
          sums[part] = plain_responsibility(similarity, gain, all(mean_best));
        }
        for (std::uint64_t rows = share.crossing; rows; rows &= rows - 1) {
          const int row = lowest_bit(rows);
          for (int part = 0; part < kSumParts; ++part) {
            const Doubles distance =
                square([&](int axis) { return columns[part][axis] - discs.centres[axis][row]; });
            sums[part] += positive_part(
                plain_responsibility(distance, factors[row], all(discs.mean_best[row])));
          }
        }
        for (int at = 0; at < kGroupRows; at += kDoubles) {
          double* const total = support.values + page * kGroupRows + at;
          store(total, widen(total) + sums[at / kDoubles]);
        }
        mark(support, page);
      }
    }
  }

  static void add_bonus_support(const TileView& given, const FormerWinners& given_former,
                                const PagesView& given_pages, const ColumnTerms& given_terms,
                                const GroupOffers& offers, const PageSums& given_support) {
    const PageSums support = given_support;
    const TileView tile = given;
    const FormerWinners former = given_former;
    const PagesView pages = given_pages;
    const ColumnTerms terms = given_terms;
    Doubles added[kSumParts];
    const auto add = [&](std::uint32_t position) {
      support.values[position] += sum_lanes(added);
      mark(support, position / kGroupRows);
    };
    for (std::int32_t j = 0; j < tile.tracked_count; ++j) {
      const std::int32_t k = tile.positions[j];
      for (int at = 0; at < kGroupRows; at += kDoubles) {
        added[at / kDoubles] =
            update_bonus(tile.tracked[j], at, all(static_cast<double>(k)),
                         similarity(*tile.rows, at, pages, k), *tile.mean_best, terms, offers);
      }
      add(k);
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
      add(column.position);
    }
  }

  static constexpr TileKernels table = {
      find_pages, tracked_offers, challenges,        next_challenger,  admit,
      fits,       find_shares,    add_plain_support, add_bonus_support};
};

}  // namespace

const TileKernelsByDimensions AFFINITYPROP_THIS_SET(tile_kernels) = {
    {Tiles<2>::table, Tiles<3>::table}};

}  // namespace affinityprop
