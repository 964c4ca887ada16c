// A row supports the columns above its *boundary* M / g. A group knows only which columns are
// within *reach* of any of its boundaries. While those move fast, it recomputes the similarities in
// every iteration. Once they are steady, the rows that surely support a column are summed into one
// *share*, which serves until a boundary leaves its band.

#include "messages/lists/group_search.hpp"
#include "messages/lists/plain_entries.hpp"

namespace affinityprop {
namespace {

// As shares of a group's depth: how much farther than needed its rows reach, how deep each does at
// least, and the least that a band extends to either side of a boundary.
constexpr double kReachMargin = 0.2, kLeastDepth = 0.8, kLeastBand = 0.02;

/// A row joins its group's search if less than this share of its margin is left.
constexpr double kLittleMargin = 0.4;

/// A band is to last so many iterations at the boundary's present speed. Shares pay if they last
/// half as long.
constexpr double kBandIterations = 6;

/// A group keeps at most this many shares for each dimension, counting at least 16. It keeps this
/// many times as many columns, and with more it searches anew in every iteration.
constexpr std::size_t kSharesPerDimension = 256, kColumnsPerShare = 8;

struct Reach {
  Levels levels;
  /// The boundaries, and how far they fell in the last iteration.
  Lanes boundary, fall;
  /// Every column above some row's floor. The first are those of the shares, and may repeat.
  std::vector<Index> columns;
  std::vector<std::uint8_t> rows;
  std::vector<double> sums;
  /// Whether the shares are those of the band, and whether they were too many in this epoch.
  bool has_shares, had_too_many;
  /// How many columns were above the floor when they were last counted.
  std::size_t size;
  /// The sum of the bands' widths.
  double bands;
};

struct alignas(64) Workspace : GroupSearch::Workspace {
  using GroupSearch::Workspace::Workspace;

  std::vector<Index> columns;
  std::vector<std::uint8_t> rows;
  std::vector<double> sums;
};

/// As std::unique, but without a branch that would be a toss-up. Returns how many are left.
std::size_t without_repeats(Index* columns, std::size_t count) {
  std::size_t kept = 0;
  Index last = -1;
  for (const Index k : Indices(columns, count)) {
    columns[kept] = k;
    kept += k != std::exchange(last, k);
  }
  return kept;
}

class RecomputedEntries final : public ReplayedEntries {
 public:
  explicit RecomputedEntries(const ListContext& context)
      : ReplayedEntries(context),
        search_(problem),
        most_shares_(kSharesPerDimension * std::max<std::size_t>(search_.dimensions(), 16)),
        blocks_(blocks),
        workspaces_(problem.runtime().threads()) {}

  void begin(const ListBlock& block) override {
    std::vector<Reach>& reaches = blocks_[block.number];
    if (!reaches.empty()) return;
    reaches.resize(block.groups.size());
    for (std::size_t g = 0; g < reaches.size(); ++g) {
      const ListGroup& group = block.groups[g];
      Levels& levels = reaches[g].levels;
      levels.first_row = group.first_row;
      levels.floor = levels.low = levels.high = same_lanes(kInfinity);
      for (int lane = 0; lane < group.size; ++lane) {
        levels.weight.lane[lane] = search_.weight(group.row(lane));
        levels.floor.lane[lane] = reaches[g].boundary.lane[lane] = group.top.lane[lane];
      }
    }
  }

  std::size_t add_support(ListBlock& block, int thread, double* support) override {
    std::vector<Reach>& reaches = blocks_[block.number];
    if (!workspaces_[thread]) workspaces_[thread] = std::make_unique<Workspace>(search_);
    Workspace& space = *workspaces_[thread];
    std::size_t bytes = keep_past(block);
    std::vector<GroupSearch::Request> requests;
    for (std::size_t g = 0, last = 0; g < reaches.size();) {
      requests.clear();
      for (; last < reaches.size() && requests.size() < GroupSearch::kGroups; ++last) {
        Reach& reach = reaches[last];
        if (const unsigned rows = lower_floors(block.groups[last], reach)) {
          requests.push_back({&block.groups[last], &reach.levels.floor, rows, &reach.columns});
        }
      }
      if (!requests.empty()) search_.find(requests, space, block.pages);
      for (; g < last; ++g) {
        Reach& reach = reaches[g];
        add_support(block.groups[g], reach, space, support);
        bytes += sizeof(Reach) + reach.columns.capacity() * sizeof(Index) +
                 reach.sums.capacity() * (sizeof(double) + 1);
      }
    }
    return bytes;
  }

 private:
  /// Takes in the new M. If a boundary has passed its floor, lowers the floors that have little
  /// margin left, and returns a bit for each of those rows.
  unsigned lower_floors(const ListGroup& group, Reach& reach) const {
    Levels& levels = reach.levels;
    bool is_short = false;
    for (int lane = 0; lane < group.size; ++lane) {
      const double boundary =
          std::min(group.mean_best.now.lane[lane] / terms.gain, group.top.lane[lane]);
      reach.fall.lane[lane] = std::exchange(reach.boundary.lane[lane], boundary) - boundary;
      reach.has_shares &= levels.low.lane[lane] <= boundary && boundary <= levels.high.lane[lane];
      is_short |= boundary < levels.floor.lane[lane];
    }
    if (!is_short) return 0;
    const Lanes floors = wanted_floors(group, reach);
    unsigned rows = 0;
    for (int lane = 0; lane < group.size; ++lane) {
      const double boundary = reach.boundary.lane[lane], floor = floors.lane[lane];
      if (boundary - levels.floor.lane[lane] >= kLittleMargin * (boundary - floor)) continue;
      levels.floor.lane[lane] = floor;
      rows |= 1u << lane;
    }
    return rows;
  }

  void add_support(const ListGroup& group, Reach& reach, Workspace& space, double* support) const {
    if (history.ends_epoch()) {
      reach.had_too_many = false;
      reach.has_shares &= !is_loose(group, reach);
    }
    if (!reach.has_shares) {
      problem.runtime().checkpoint();
      reach.columns.resize(without_repeats(reach.columns.data(), reach.columns.size()));
      reach.rows = std::vector<std::uint8_t>();
      reach.sums = std::vector<double>();
      search_.load(group, space);
      if (set_levels(group, reach)) make_shares(reach, space);
    }
    if (!reach.has_shares) return add_values(group, reach, space, support);
    list_kernels().add_shares({reach.columns.data(), reach.rows.data(), reach.sums.data(),
                               static_cast<Index>(reach.sums.size())},
                              terms.gain, group.mean_best.now, support);
  }

  /// The mean distance from a row's best similarity down to its boundary.
  static double depth(const ListGroup& group, const Reach& reach) {
    double sum = 0;
    for (int lane = 0; lane < group.size; ++lane)
      sum += group.top.lane[lane] - reach.boundary.lane[lane];
    return sum / group.size;
  }

  /// A row that is shallow now, as one that chooses itself is, may soon be as deep as its group.
  static Lanes wanted_floors(const ListGroup& group, const Reach& reach) {
    const double usual = depth(group, reach);
    Lanes floors;
    for (int lane = 0; lane < kGroupRows; ++lane) {
      const double boundary = reach.boundary.lane[lane];
      floors.lane[lane] = std::min(
          std::min(boundary, group.top.lane[lane] - kLeastDepth * usual) - kReachMargin * usual,
          boundary - reach.fall.lane[lane] / 2);
    }
    return floors;
  }

  static double wanted_band(const Reach& reach, int lane, double depth) {
    return std::max(kBandIterations * std::abs(reach.fall.lane[lane]), kLeastBand * depth);
  }

  /// Whether the bands are far wider than the boundaries' speed now calls for.
  static bool is_loose(const ListGroup& group, const Reach& reach) {
    const double usual = depth(group, reach);
    double wanted = 0;
    for (int lane = 0; lane < group.size; ++lane) wanted += wanted_band(reach, lane, usual);
    return 3 * wanted < reach.bands;
  }

  /// Sets the levels around the boundaries, and returns whether shares are worth making.
  bool set_levels(const ListGroup& group, Reach& reach) const {
    Levels& levels = reach.levels;
    const double usual = depth(group, reach);
    const Lanes floors = wanted_floors(group, reach);
    bool is_steady = true;
    reach.bands = 0;
    for (int lane = 0; lane < group.size; ++lane) {
      const double boundary = reach.boundary.lane[lane], band = wanted_band(reach, lane, usual);
      const double floor = levels.floor.lane[lane] =
          std::max(levels.floor.lane[lane], floors.lane[lane]);
      levels.low.lane[lane] = std::max(floor, boundary - band);
      // A row with its boundary at the top supports no column, however high its M.
      levels.high.lane[lane] = boundary + band < group.top.lane[lane] ? boundary + band : kInfinity;
      is_steady &= kBandIterations / 2 * reach.fall.lane[lane] <= boundary - floor;
      reach.bands += band;
    }
    return is_steady && !reach.had_too_many && reach.size <= most_shares_;
  }

  void add_values(const ListGroup& group, Reach& reach, Workspace& space, double* support) const {
    std::vector<Index>& columns = reach.columns;
    reach.size = 0;
    for (std::size_t first = 0; first < columns.size(); first += GroupSearch::kColumns) {
      reach.size += list_kernels().add_values(
          search_.values(Indices(columns).slice(first, GroupSearch::kColumns), space), reach.levels,
          terms.gain, group.mean_best.now, support, &columns[reach.size]);
    }
    columns.resize(reach.size);
    if (reach.size > kColumnsPerShare * most_shares_) {
      columns.clear();
      std::copy_n(group.top.lane, group.size, reach.levels.floor.lane);
    }
    if (4 * columns.size() < 3 * columns.capacity()) columns.shrink_to_fit();
  }

  void make_shares(Reach& reach, Workspace& space) const {
    const std::size_t room = most_shares_ + GroupSearch::kColumns * kGroupRows + 1;
    space.columns.resize(room);
    space.rows.resize(room);
    space.sums.resize(room);
    Shares shares = {space.columns.data(), space.rows.data(), space.sums.data(), 0};
    Index* const spare = space.found[0].data();
    Index spares = 0;
    const Indices columns = reach.columns;
    for (std::size_t first = 0; first < columns.size(); first += GroupSearch::kColumns) {
      spares += list_kernels().make_shares(
          search_.values(columns.slice(first, GroupSearch::kColumns), space), reach.levels, shares,
          spare + spares);
      reach.had_too_many = std::size_t(shares.count) > most_shares_;
      if (reach.had_too_many) return;
    }
    reach.columns = std::vector<Index>(shares.count + spares);
    std::copy_n(spare, spares, std::copy_n(shares.columns, shares.count, reach.columns.data()));
    reach.rows.assign(shares.rows, shares.rows + shares.count);
    reach.sums.assign(shares.sums, shares.sums + shares.count);
    reach.size = spares + without_repeats(shares.columns, shares.count);
    reach.has_shares = true;
  }

  GroupSearch search_;
  std::size_t most_shares_;
  std::vector<std::vector<Reach>> blocks_;
  std::vector<std::unique_ptr<Workspace>> workspaces_;
};

}  // namespace

std::unique_ptr<PlainEntries> recomputed_entries(const ListContext& context) {
  if (!dynamic_cast<const Points*>(&context.problem.similarity())) return searched_entries(context);
  return std::make_unique<RecomputedEntries>(context);
}

}  // namespace affinityprop
