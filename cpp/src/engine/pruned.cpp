// The pruned engine: it takes blocks of rows through an iteration, and batches their searches.

#include "engine/pruned_row.hpp"

namespace affinityprop {
namespace {

/// A thread's working space, reused from block to block.
struct alignas(64) Workspace {
  std::vector<double> support;
  std::vector<Offers> offers;
  std::vector<Query> queries;
  std::vector<Neighbors::Request> requests;
};

struct alignas(64) Block {
  Index first, last;
  PageSet pages;
  std::size_t bytes = 0, entries = 0;
};

class PrunedRows final : public RowPass {
 public:
  PrunedRows(const Problem& problem, std::shared_ptr<Neighbors> neighbors, Index first_block,
             Index last_block)
      : problem_(problem),
        neighbors_(std::move(neighbors)),
        lists_(*neighbors_),
        columns_(problem_),
        first_block_(first_block),
        workspaces_(problem.runtime().threads()),
        memory_(problem.runtime(), "its messages", kListAdvice) {
    const std::int64_t size = rows_per_block(problem.size()), n = problem.size();
    require(0 <= first_block && first_block < last_block && (last_block - 1) * size < n,
            "the range of blocks is empty or out of range");
    for (Index b = first_block; b < last_block; ++b) {
      blocks_.push_back({static_cast<Index>(b * size),
                         static_cast<Index>(std::min(n, (b + 1) * size)), PageSet(problem.size())});
    }
    first_row_ = blocks_.front().first;
    // Beside the rows: the allocator's headers, and the vectors over all columns.
    const double count = blocks_.back().last - first_row_;
    memory_.add(count * (sizeof(PrunedRow) + 80) + n * (200.0 + 8 * workspaces_.size()));
    rows_.resize(static_cast<std::size_t>(count));
  }

  void run(const RowInput& input, RowOutput& output) override {
    double entries = 0;
    for (const Block& block : blocks_) entries += static_cast<double>(block.entries);
    columns_.advance(input, entries / static_cast<double>(rows_.size()));
    problem_.runtime().parallel_for(blocks_.size(), [&](std::size_t b, int thread) {
      Block& block = blocks_[b];
      Workspace& space = workspaces_[thread];
      space.support.resize(padded(problem_.size()));
      if (!started_) start_lists(block, space);
      if (columns_.raised) tell_of_raised(block, space);
      find_offers(block, input, space);
      update_responsibilities(block, input, space, output);
      add_support(block, space);
      block.pages.harvest(space.support, output.support[first_block_ + b]);
    });
    started_ = true;
  }

 private:
  PrunedRow& row(Index i) { return rows_[i - first_row_]; }

  void start_lists(const Block& block, Workspace& space) {
    space.requests.clear();
    for (Index i = block.first; i < block.last; ++i) {
      if (lists_[i].threshold == kInfinity) space.requests.push_back({i, kInfinity});
    }
    lists_.grow(space.requests);
    for (Index i = block.first; i < block.last; ++i) row(i).adopt(lists_[i]);
  }

  /// Ends the watch of each row that a raised ceiling brings a column near.
  void tell_of_raised(const Block& block, Workspace& space) {
    space.queries.clear();
    for (Index i = block.first; i < block.last; ++i) {
      if (!row(i).is_watching(columns_)) continue;
      // Lowered, as a listed column counts from the floor on, and may round otherwise this time.
      const double floor = row(i).watch_floor(), margin = 1e-5 * std::abs(floor) + 1e-300;
      space.queries.push_back({i, problem_.weights()[i], floor - margin, kInfinity});
    }
    columns_.raised->within(space.queries, [&](std::size_t position, std::vector<Hit>& hits) {
      if (!hits.empty()) row(space.queries[position].row).stop_watching();
    });
  }

  void find_offers(const Block& block, const RowInput& input, Workspace& space) {
    space.offers.resize(block.last - block.first);
    space.queries.clear();
    for (Index i = block.first; i < block.last; ++i) {
      Offers& offers = space.offers[i - block.first];
      const Neighbors::List& list = lists_[i];
      if (row(i).find_offers(list, columns_, input.own_offer[i], input.last_damping, offers))
        continue;
      const double floor = row(i).floor(list, columns_, offers.top);
      space.queries.push_back({i, problem_.weights()[i], floor, list.threshold});
    }
    if (space.queries.empty()) return;
    lists_.unlisted(*columns_.outside, space.queries, [&](std::size_t position, Span<Hit> hits) {
      const Query& query = space.queries[position];
      row(query.row).outside_effort += static_cast<float>(columns_.outside->effort(query));
      row(query.row).conclude(lists_[query.row], columns_, hits,
                              space.offers[query.row - block.first]);
    });
  }

  void update_responsibilities(Block& block, const RowInput& input, Workspace& space,
                               RowOutput& output) {
    space.requests.clear();
    const auto rescan_effort = static_cast<float>(problem_.candidates().size());
    for (Index i = block.first; i < block.last; ++i) {
      const Offers& offers = space.offers[i - block.first];
      output.rival[i] = offers.top.place == Offers::kSelf ? offers.top.second : offers.top.first;
      output.choice[i] =
          row(i).update_responsibilities(i, lists_[i], columns_, input, offers, block.pages);
      if (row(i).needs_longer_list(lists_[i], columns_.gain)) {
        space.requests.push_back({i, row(i).sufficient_threshold(columns_.gain)});
      } else if (row(i).outside_effort > 2 * rescan_effort) {
        space.requests.push_back({i, kInfinity});
      }
    }
    lists_.grow(space.requests);
    for (const Neighbors::Request& request : space.requests) {
      row(request.row).adopt(lists_[request.row]);
      row(request.row).outside_effort = 0;
    }
  }

  void add_support(Block& block, Workspace& space) {
    std::size_t bytes = 0, entries = 0;
    for (Index i = block.first; i < block.last; ++i) {
      row(i).add_support(lists_[i], columns_, block.pages, space.support.data());
      bytes += row(i).bytes();
      entries += lists_[i].columns.size();
    }
    if (bytes > block.bytes)
      memory_.add(static_cast<double>(bytes - std::exchange(block.bytes, bytes)));
    block.entries = entries;
  }

  Problem problem_;
  std::shared_ptr<Neighbors> neighbors_;
  Neighbors& lists_;
  PrunedColumns columns_;
  Index first_block_, first_row_;
  std::vector<Block> blocks_;
  std::vector<PrunedRow> rows_;
  std::vector<Workspace> workspaces_;
  Reservation memory_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<RowPass> pruned_rows(const Problem& problem, std::shared_ptr<Neighbors> neighbors,
                                     Index first_block, Index last_block) {
  require(neighbors && neighbors->serves(problem), "neighbors were made for another problem");
  return std::make_unique<PrunedRows>(problem, std::move(neighbors), first_block, last_block);
}

}  // namespace affinityprop
