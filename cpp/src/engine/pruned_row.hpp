#pragma once

// One row's messages, stored as their departures from three vectors:
//
//   r(i,k) = g s(i,k) - M(i) + bonus(i,k)      a(i,k) = B(k) + shortfall(i,k)
//
// A bonus exists only for the row's past winners, which are tracked one by one. Any other entry is
// *responsible* while g s - M > 0, which makes a prefix of the sorted list. Its shortfall is the
// damped sum of -r, plus a refund of min(r, c(k)) in iterations where c(k) > 0. With G and N the
// damped g and M, and D the product of all dampings,
//
//   shortfall = memory * D - (G s - N)   while responsible,      memory * D   otherwise,
//
// so an entry's memory changes only by a refund, or as the entry joins or leaves the prefix.

#include "affinityprop/neighbors.hpp"
#include "common.hpp"
#include "engine/pruned_columns.hpp"
#include "engine/support.hpp"
#include "kernels/rules.hpp"

namespace affinityprop {

/// A row's top two offers. A place is a position in the list, or one of the codes below.
struct Offers {
  static constexpr Index kSelf = -1, kUnlisted = -2, kFirstWinner = -3;

  TopTwo top;
  /// The leading entry, where its place is kUnlisted.
  Hit unlisted;

  void consider_unlisted(const Hit& hit, double availability) {
    const double offer = availability + hit.similarity;
    if (offer > top.first) unlisted = hit;
    consider(top, offer, kUnlisted);
  }
};

class PrunedRow {
 public:
  using List = Neighbors::List;

  /// Brings the availabilities up to date and finds the top two among the row's own offer, its
  /// winners and its list. True if no unlisted column can matter; else see `floor` and `conclude`.
  bool find_offers(const List& list, const PrunedColumns& columns, double own_offer,
                   double last_damping, Offers& offers) {
    mean_mean_best_ = damp(mean_mean_best_, mean_best_, last_damping);
    if (columns.rescale != 1) {
      for (double& memory : memory_)
        memory = memory == kIsWinner ? memory : memory * columns.rescale;
    }
    TopTwo top = {own_offer, -kInfinity, Offers::kSelf};
    Index place = Offers::kFirstWinner;
    for (Winner& winner : winners_) {
      const double responsibility = this->responsibility(winner, columns.prefix.gain);
      const double unsupported = positive_part(responsibility - columns.surplus[winner.column]);
      winner.shortfall = last_damping * winner.shortfall - (1 - last_damping) * unsupported;
      consider(top, columns.availability[winner.column] + winner.shortfall + winner.similarity,
               place--);
    }
    offers.top = top;

    PrefixColumns prefix = columns.prefix;
    if (is_watching(columns)) {
      visit_watched(list, prefix, offers);
      if (offers.top.second >= watch_floor_) return true;
      offers.top = top;
      prefix.refund_rate = 0;  // They are paid already.
    }
    scan_list(list, prefix, columns.largest_availability, offers.top);
    const double highest = columns.calm ? columns.largest_ceiling : columns.largest_availability;
    if (list.threshold + highest > floor(list, columns, offers.top)) return false;
    conclude(list, columns, {}, offers);
    return true;
  }

  /// Columns matter if their offset in `columns.outside` brings them above this.
  double floor(const List& list, const PrunedColumns& columns, const TopTwo& top) const {
    if (!columns.calm || top.second == -kInfinity) return top.second;
    const double needed = smaller(top.second, least_responsible(list));
    return needed - kWatchMargin * positive_part(most_similar(list) - needed);
  }

  /// Takes in the unlisted columns above the floor, and picks what to watch.
  void conclude(const List& list, const PrunedColumns& columns, Span<Hit> unlisted,
                Offers& offers) {
    for (const Hit& hit : unlisted) {
      const double availability = columns.availability[hit.column];
      if (availability + hit.similarity > offers.top.second && !is_winner(hit.column)) {
        offers.consider_unlisted(hit, availability);
      }
    }
    stop_watching();
    if (!columns.calm) return;
    const double floor = this->floor(list, columns, offers.top);
    thread_local std::vector<Watched> kept;
    if (kept.size() <= list.columns.size() + unlisted.size()) {
      kept.resize(list.columns.size() + unlisted.size() + 1);
    }
    Watched* end = kept.data();
    const auto length = static_cast<Index>(list.columns.size());
    for (Index j = 0; j < length && list.similarities[j] + columns.largest_ceiling >= floor; ++j) {
      *end = {list.columns[j], j, list.similarities[j]};
      end += columns.ceiling[list.columns[j]] + list.similarities[j] >= floor;
    }
    end =
        std::remove_if(kept.data(), end, [&](Watched w) { return memory_[w.place] == kIsWinner; });
    for (const Hit& hit : unlisted) {
      if (columns.ceiling[hit.column] + hit.similarity > floor && !is_winner(hit.column)) {
        *end++ = {hit.column, Offers::kUnlisted, hit.similarity};
      }
    }
    // Past this size the watch would take more memory than the list, and save little.
    if (end - kept.data() > length + 64) return;
    watched_.assign(kept.data(), end);
    watch_floor_ = floor;
  }

  /// Updates M and the bonuses, and returns the column that the row prefers.
  Index update_responsibilities(Index row, const List& list, const PrunedColumns& columns,
                                const RowInput& input, const Offers& offers, PageSet& pages) {
    const TopTwo& top = offers.top;
    mean_best_ = damp(mean_best_, top.first, input.damping);
    for (Winner& winner : winners_) winner.bonus *= input.damping;
    if (top.place == Offers::kSelf) return row;
    const double lead = (1 - input.damping) * (top.first - runner_up(top, input.sole_option_lead));
    if (top.place <= Offers::kFirstWinner) {
      Winner& winner = winners_[Offers::kFirstWinner - top.place];
      winner.bonus += lead;
      return winner.column;
    }
    Winner winner = {offers.unlisted.column, offers.unlisted.similarity, 0, lead};
    if (top.place >= 0) {
      winner.column = list.columns[top.place];
      winner.similarity = list.similarities[top.place];
      winner.shortfall = shortfall(top.place, winner.similarity, prefix_of(list), columns.prefix);
    }
    if (lead == 0) return winner.column;
    if (top.place >= 0) memory_[top.place] = kIsWinner;
    const auto is_promoted = [&](const Watched& entry) { return entry.column == winner.column; };
    watched_.erase(std::remove_if(watched_.begin(), watched_.end(), is_promoted), watched_.end());
    winners_.push_back(winner);
    pages.add(winner.column);
    return winner.column;
  }

  /// Whether an unlisted column has become responsible.
  bool needs_longer_list(const List& list, double gain) const {
    return plain_responsibility(list.threshold, gain, mean_best_) > 0;
  }

  /// A threshold at which none has.
  double sufficient_threshold(double gain) const {
    const double boundary = mean_best_ / gain;
    return boundary - 0x1p-50 * std::abs(boundary);
  }

  /// Takes in the entries that were appended to the list.
  void adopt(const List& list) {
    const std::size_t old_length = memory_.size();
    resize_exactly(memory_, list.columns.size());
    for (const Winner& winner : winners_) {
      if (winner.similarity < list.threshold) continue;
      const auto found =
          std::find(list.columns.begin() + old_length, list.columns.end(), winner.column);
      if (found != list.columns.end()) memory_[found - list.columns.begin()] = kIsWinner;
    }
    stop_watching();
  }

  /// Moves the end of the responsible prefix, and adds the positive responsibilities to `support`.
  void add_support(const List& list, const PrunedColumns& columns, PageSet& pages,
                   double* support) {
    const auto length = static_cast<Index>(list.columns.size());
    const auto is_responsible = [&](Index j) {
      return plain_responsibility(list.similarities[j], columns.gain, mean_best_) > 0;
    };
    const double undecay = 1 / columns.prefix.decay;
    const auto history = [&](Index j) {
      return undecay *
             plain_responsibility(list.similarities[j], columns.prefix.mean_gain, mean_mean_best_);
    };
    for (; responsible_ < length && is_responsible(responsible_); ++responsible_) {
      memory_[responsible_] += history(responsible_);
      pages.add(list.columns[responsible_]);
    }
    for (; responsible_ > 0 && !is_responsible(responsible_ - 1); --responsible_) {
      memory_[responsible_ - 1] -= history(responsible_ - 1);
    }
    // Below the floor, a column with a refund to pay might not be watched.
    if (least_responsible(list) < watch_floor_) stop_watching();

    kernels().add_support(prefix_of(list), columns.gain, support);
    for (const Winner& winner : winners_) {
      const double counted = plain_responsibility(winner.similarity, columns.gain, mean_best_);
      support[winner.column] += positive_part(counted + winner.bonus) - positive_part(counted);
    }
  }

  bool is_watching(const PrunedColumns& columns) const {
    return columns.watches_hold && watch_floor_ < kInfinity;
  }
  double watch_floor() const { return watch_floor_; }
  void stop_watching() { watch_floor_ = kInfinity; }

  static double most_similar(const List& list) {
    return list.columns.empty() ? list.threshold : list.similarities[0];
  }

  std::size_t bytes() const {
    return memory_.capacity() * sizeof(double) + watched_.capacity() * sizeof(Watched) +
           winners_.capacity() * sizeof(Winner);
  }

  /// How many columns the row's searches outside its list have scanned since the list last grew.
  float outside_effort = 0;

 private:
  struct Winner {
    Index column;
    double similarity, shortfall, bonus;
  };

  struct Watched {
    Index column, place;
    double similarity;
  };

  /// The memory of a listed winner, which takes its entry out of the contest.
  static constexpr double kIsWinner = -kInfinity;
  static constexpr double kWatchMargin = 0.15;

  double responsibility(const Winner& winner, double gain) const {
    return plain_responsibility(winner.similarity, gain, mean_best_) + winner.bonus;
  }

  bool is_winner(Index column) const {
    return std::any_of(winners_.begin(), winners_.end(),
                       [=](const Winner& winner) { return winner.column == column; });
  }

  double least_responsible(const List& list) const {
    return responsible_ ? list.similarities[responsible_ - 1] : kInfinity;
  }

  PrefixRow prefix_of(const List& list) {
    return {list.columns.data(), list.similarities.data(), memory_.data(), responsible_,
            mean_best_,          mean_mean_best_};
  }

  static double shortfall(Index j, double similarity, const PrefixRow& row,
                          const PrefixColumns& columns) {
    if (j >= row.count) return smaller(row.memory[j] * columns.decay, 0.0);
    return responsible_shortfall(similarity, row.memory[j], row, columns);
  }

  void visit_watched(const List& list, const PrefixColumns& columns, Offers& offers) {
    const PrefixRow row = prefix_of(list);
    for (const Watched& entry : watched_) {
      const double availability = columns.availability[entry.column];
      const double surplus = columns.surplus[entry.column];
      if (surplus > 0 && entry.place >= 0 && entry.place < row.count) {
        row.memory[entry.place] += refund(entry.similarity, surplus, row, columns);
      }
      if (availability + entry.similarity <= offers.top.second) continue;
      if (entry.place == Offers::kUnlisted) {
        offers.consider_unlisted({entry.column, entry.similarity}, availability);
      } else {
        const double own = availability + shortfall(entry.place, entry.similarity, row, columns);
        consider(offers.top, own + entry.similarity, entry.place);
      }
    }
  }

  void scan_list(const List& list, const PrefixColumns& columns, double highest, TopTwo& result) {
    const PrefixRow row = prefix_of(list);
    kernels().scan_prefix(row, columns, result);
    TopTwo top = result;
    const auto length = static_cast<Index>(list.columns.size());
    for (Index j = row.count; j < length && highest + row.similarities[j] > top.second; ++j) {
      const double similarity = row.similarities[j];
      const double availability = columns.availability[row.columns[j]];
      if (__builtin_expect(availability + similarity <= top.second, 1)) continue;
      consider(top, availability + shortfall(j, similarity, row, columns) + similarity, j);
    }
    result = top;
  }

  /// The length of the responsible prefix.
  Index responsible_ = 0;
  /// M and N.
  double mean_best_ = 0, mean_mean_best_ = 0;
  /// No unwatched column's ceiling brings it above this; infinite while there is no watch.
  double watch_floor_ = kInfinity;
  std::vector<double> memory_;
  std::vector<Watched> watched_;
  std::vector<Winner> winners_;
};

}  // namespace affinityprop
