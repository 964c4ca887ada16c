// A group knows only which columns are within *reach* of any of its rows. While M moves fast, it
// recomputes their similarities in every iteration. Once M is steady, the rows that surely support
// a column are summed into one *share*, which serves until M leaves its band. Shortfalls are
// replayed.

#include "messages/lists/plain_entries.hpp"
#include "similarity/points.hpp"

namespace affinityprop {
namespace {

// As shares of the distance from a row's best similarity down to M / g.
/// How much farther than needed a group reaches, so that searches are rare.
constexpr double kReachMargin = 0.2;
/// Half the width of the band. M is steady if the band would last a few iterations.
constexpr double kBand = 0.03, kSteadyStep = kBand / 3;

/// A group keeps at most this many shares for each dimension, counting at least 16.
constexpr std::size_t kSharesPerDimension = 256;

/// So many queries fill a batch of a search, and so many columns' similarities fit in the cache.
constexpr std::size_t kQueriesAtOnce = 56, kColumnsAtOnce = 128;

/// Similarities from a search round otherwise than those from the kernel here.
constexpr double kSlack = 1e-9;

struct Reach {
  Levels levels = {};
  /// M / g, and how far that moved in the last iteration.
  Lanes boundary = {}, step = {};
  /// Every column above some row's floor, once or more often. The first are those of the shares.
  std::vector<Index> columns;
  std::vector<std::uint8_t> rows;
  std::vector<double> sums;
  /// Whether the shares are those of the band.
  bool has_shares = false;
  RowHistory history;
};

struct alignas(64) Workspace {
  Workspace(Index n, Index dimensions) : seen(n), coordinates(dimensions) {}

  Marks seen;
  std::vector<Query> queries;
  std::vector<Lanes> coordinates;
  Lanes similarities[kColumnsAtOnce + kGroupRows];
  std::vector<Index> columns, spare;
  std::vector<std::uint8_t> rows;
  std::vector<double> sums;
};

class RecomputedEntries final : public PlainEntries, ListContext {
 public:
  explicit RecomputedEntries(const ListContext& context)
      : ListContext(context),
        points_(dynamic_cast<const Points&>(problem.similarity())),
        dimensions_(points_.dimensions()),
        memory_(problem.runtime(), "its messages", kListAdvice),
        search_(make_search(points_, problem.candidates(), problem.runtime())),
        blocks_(blocks) {
    memory_.add(static_cast<double>(sizeof(double) * dimensions_) * problem.size());
    table_.resize(problem.size() * dimensions_);
    for (Index i = 0; i < problem.size(); ++i) points_.read(i, &table_[i * dimensions_]);
    for (int thread = 0; thread < problem.runtime().threads(); ++thread) {
      workspaces_.emplace_back(problem.size(), points_.dimensions());
    }
  }

  void begin(const ListBlock& block) override {
    std::vector<Reach>& reaches = blocks_[block.number];
    reaches.reserve(block.groups.size());
    while (reaches.size() < block.groups.size()) {
      Reach& reach = reaches.emplace_back();
      reach.levels.floor = reach.boundary = block.groups[reaches.size() - 1].top;
    }
  }

  double shortfall(const ListBlock& block, std::size_t g, int lane, Hit entry,
                   Index) const override {
    Tracked entries = {};
    blocks_[block.number][g].history.replay(block.groups[g].mean_best, history, 0, entry.column,
                                            same_lanes(entry.similarity), entries);
    return entries.shortfall.lane[lane];
  }

  std::size_t add_support(ListBlock& block, int thread, double* support) override {
    std::vector<Reach>& reaches = blocks_[block.number];
    Workspace& space = workspaces_[thread];
    std::size_t bytes = 0;
    for (std::size_t first = 0, last = 0; first < reaches.size();) {
      space.queries.clear();
      for (; last < reaches.size() && space.queries.size() <= kQueriesAtOnce; ++last) {
        follow(block.groups[last], reaches[last], space.queries);
      }
      if (!space.queries.empty()) extend(block, reaches, space.queries);
      for (; first < last; ++first) {
        const ListGroup& group = block.groups[first];
        Reach& reach = reaches[first];
        const Shares shares = reach.has_shares
                                  ? Shares{reach.columns.data(), reach.rows.data(),
                                           reach.sums.data(), static_cast<Index>(reach.sums.size())}
                                  : recompute(group, reach, space);
        list_kernels().add_shares(shares, terms.gain, group.mean_best.now, support);
        if (history.ends_epoch()) reach.history.keep(group.mean_best, history);
        bytes += sizeof(Reach) + reach.history.bytes() + reach.columns.capacity() * sizeof(Index) +
                 reach.sums.capacity() * (sizeof(double) + 1);
      }
    }
    return bytes;
  }

 private:
  /// Takes in the new M, and asks for the columns that the rows now reach.
  void follow(const ListGroup& group, Reach& reach, std::vector<Query>& queries) const {
    for (int lane = 0; lane < group.size; ++lane) {
      const double top = group.top.lane[lane];
      const double boundary = std::min(group.mean_best.now.lane[lane] / terms.gain, top);
      const double fall = std::exchange(reach.boundary.lane[lane], boundary) - boundary;
      reach.step.lane[lane] = std::abs(fall);
      reach.has_shares &=
          reach.levels.low.lane[lane] <= boundary && boundary <= reach.levels.high.lane[lane];
      double& floor = reach.levels.floor.lane[lane];
      if (floor <= boundary) continue;
      const double known = floor + kSlack * std::abs(floor);
      floor = boundary - std::max(kReachMargin * (top - boundary), fall / 2);
      const Index i = group.first_row + lane;
      queries.push_back({i, problem.weights()[i], floor, known});
    }
  }

  void extend(ListBlock& block, std::vector<Reach>& reaches, Span<Query> queries) const {
    search_->within(queries, [&](std::size_t position, Span<Hit> hits) {
      Reach& reach = reaches[(queries[position].row - block.groups[0].first_row) / kGroupRows];
      for (const Hit& hit : hits) {
        reach.columns.push_back(hit.column);
        block.pages.add(hit.column);
      }
    });
  }

  /// Sets the levels around M / g, with no band unless `is_steady`.
  static void set_levels(const ListGroup& group, Reach& reach, bool is_steady) {
    auto& [floor, low, high] = reach.levels;
    for (int lane = 0; lane < kGroupRows; ++lane) {
      const double boundary = reach.boundary.lane[lane], depth = group.top.lane[lane] - boundary;
      const double band = is_steady ? kBand * depth : 0;
      floor.lane[lane] = std::max(floor.lane[lane], boundary - kReachMargin * depth);
      low.lane[lane] = std::max(floor.lane[lane], boundary - band);
      high.lane[lane] = boundary + band;
      // Such a row supports no column, however high its M.
      if (!(depth > 0)) high.lane[lane] = kInfinity;
      if (lane >= group.size) floor.lane[lane] = low.lane[lane] = kInfinity;
    }
  }

  /// The shares for this iteration. The group keeps them if they will serve again, and are few.
  Shares recompute(const ListGroup& group, Reach& reach, Workspace& space) const {
    problem.runtime().checkpoint();
    std::vector<Index>& columns = reach.columns;
    space.seen.clear();
    std::size_t distinct = 0;
    for (Index k : columns) {
      columns[distinct] = k;
      distinct += space.seen.add(k);
    }
    columns.resize(distinct);

    const std::size_t most = kSharesPerDimension * std::max<std::size_t>(dimensions_, 16);
    bool keeps = distinct <= most;
    Lanes weights;
    for (int lane = 0; lane < kGroupRows; ++lane) {
      const Index i = group.row(lane);
      weights.lane[lane] = problem.weights()[i];
      for (std::size_t axis = 0; axis < dimensions_; ++axis) {
        space.coordinates[axis].lane[lane] = table_[i * dimensions_ + axis];
      }
      keeps &=
          reach.step.lane[lane] <= kSteadyStep * (group.top.lane[lane] - reach.boundary.lane[lane]);
    }
    set_levels(group, reach, keeps);

    const ListKernels& kernels = list_kernels();
    Shares shares = {};
    Index spares = 0;
    space.spare.resize(std::max(space.spare.size(), distinct));
    for (std::size_t first = 0; first < distinct; first += kColumnsAtOnce) {
      const auto count = static_cast<Index>(std::min(kColumnsAtOnce, distinct - first));
      const std::size_t room =
          std::max<std::size_t>(space.sums.size(), shares.count + count * kGroupRows + 1);
      space.columns.resize(room);
      space.rows.resize(room);
      space.sums.resize(room);
      shares = {space.columns.data(), space.rows.data(), space.sums.data(), shares.count};
      kernels.separations(space.coordinates.data(), table_.data(), points_.dimensions(),
                          points_.distance().manhattan(), &columns[first], count,
                          space.similarities);
      points_.distance().to_similarities(reinterpret_cast<double*>(space.similarities),
                                         count * kGroupRows);
      spares += kernels.make_shares(space.similarities, &columns[first], count, group.first_row,
                                    weights, reach.levels, shares, &space.spare[spares]);
    }

    // Fresh vectors, so that the group gives back what it no longer needs.
    columns = std::vector<Index>(shares.count + spares);
    std::copy_n(space.spare.data(), spares,
                std::copy_n(shares.columns, shares.count, columns.data()));
    reach.has_shares = keeps;
    const Index kept = keeps ? shares.count : 0;
    reach.rows = std::vector<std::uint8_t>(shares.rows, shares.rows + kept);
    reach.sums = std::vector<double>(shares.sums, shares.sums + kept);
    return shares;
  }

  const Points& points_;
  std::size_t dimensions_;
  Reservation memory_;
  std::unique_ptr<Search> search_;
  /// The coordinates, row-major.
  std::vector<double> table_;
  std::vector<std::vector<Reach>> blocks_;
  std::vector<Workspace> workspaces_;
};

}  // namespace

std::unique_ptr<PlainEntries> recomputed_entries(const ListContext& context) {
  return std::make_unique<RecomputedEntries>(context);
}

}  // namespace affinityprop
