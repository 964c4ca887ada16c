// The pruned engine for any similarity: each row has a list of its most similar columns. One
// iteration, for each group of a block:
//
//   1. Update the tracked shortfalls, which gives each row's top two offers so far.
//   2. Look for entries that challenge those, and track them (list_offers.hpp).
//   3. Update M and the tracked bonuses, and add what the bonuses give to the columns' support.
//
// Then, for the whole block, add the plain responsibilities that are positive (plain_entries.hpp).

#include "messages/lists/list_offers.hpp"

namespace affinityprop {
namespace {

class ListRows final : public PrunedRows {
 public:
  ListRows(const Problem& problem, std::shared_ptr<Neighbors> neighbors, Blocks blocks,
           bool short_lists)
      : PrunedRows(problem, blocks, sizeof(ListGroup) / kGroupRows + 48, short_lists),
        lists_(std::move(neighbors)),
        blocks_(blocks.last - blocks.first),
        context_{problem_, *lists_, terms_, history_, blocks_.size()},
        plain_(short_lists ? recomputed_entries(context_) : stored_entries(context_)),
        offers_(context_, *plain_, short_lists),
        workspaces_(problem.runtime().threads(), ListWorkspace(problem.size())) {
    if (blocks.first == 0 && blocks.last == block_count(problem.size())) lists_->start_all();
  }

 private:
  void advance(const RowInput& input) override { offers_.advance(input, blocks_); }

  std::size_t iterate(const Task& task) override {
    ListBlock& block = blocks_[task.block];
    ListWorkspace& space = workspaces_[task.thread];
    if (block.groups.empty()) start(block, task, space);
    plain_->begin(block);
    if (terms_.rescale != 1) {
      for (ListGroup& group : block.groups) rescale(group.tracked, terms_.rescale);
    }
    std::size_t bytes = 0;
    const Span<std::uint8_t> has_stopped = task.input.has_stopped;
    const auto is_running = [&](std::size_t g) {
      return g < block.groups.size() &&
             (has_stopped.empty() || !has_stopped[task.first_row / kGroupRows + g]);
    };
    for (std::size_t first = 0, size; first < block.groups.size(); first += size) {
      if (size = 1; !is_running(first)) {
        // As in a lane without a row, no responsibility is then positive.
        block.groups[first].mean_best.now = same_lanes(kInfinity);
        continue;
      }
      while (size < kGroupsAtOnce && is_running(first + size)) ++size;
      const ListBatch batch = {&block.groups[first], size, block, space};
      offers_.find(batch, task.input);
      for (std::size_t g = 0; g < batch.size; ++g) {
        ListGroup& group = batch.groups[g];
        close_offers(group, space.offers[g], task.input, task.output, [](Index k) { return k; });
        add_bonus_support(group, space.offers[g], space);
        if (history_.ends_epoch()) offers_.untrack_idle(batch, g);
        bytes += group.tracked.capacity() * sizeof(TrackedSlot);
      }
    }
    bytes += plain_->add_support(block, task.thread, space.support.data());
    block.pages.move_out(space.support, task.support);
    return bytes;
  }

  void start(ListBlock& block, const Task& task, ListWorkspace& space) {
    Neighbors& lists = *lists_;
    space.requests.clear();
    for (Index i = task.first_row; i < task.last_row; ++i) {
      if (lists[i].threshold == kInfinity) space.requests.push_back({i, kInfinity});
    }
    lists.grow(space.requests);
    block.number = task.block;
    block.pages = PageSet(problem_.size());
    block.groups.reserve((task.last_row - task.first_row - 1) / kGroupRows + 1);
    for (Index row = task.first_row; row < task.last_row; row += kGroupRows) {
      ListGroup& group = block.groups.emplace_back(row, task.last_row);
      for (int lane = 0; lane < group.size; ++lane) {
        const ListView list = view_of(lists[row + lane]);
        group.top.lane[lane] = list.length ? list.similarities[0] : lists[row + lane].threshold;
      }
      group.unwatched = group.top;
    }
  }

  /// Row by row, so that the order of a column's terms does not depend on what is tracked.
  void add_bonus_support(ListGroup& group, const GroupOffers& offers, ListWorkspace& space) const {
    std::vector<Lanes>& added = space.added;
    if (added.size() < group.tracked.size()) added.resize(group.tracked.size());
    list_kernels().tracked_support(group.tracked.data(), group.tracked_count(), group.mean_best.now,
                                   terms_, offers, added.data());
    double* const AFFINITYPROP_RESTRICT support = space.support.data();
    for (int lane = 0; lane < group.size; ++lane) {
      for (Index j = 0; j < group.tracked_count(); ++j) {
        support[group.tracked[j].column.lane[lane]] += added[j].lane[lane];
      }
    }
  }

  std::shared_ptr<Neighbors> lists_;
  std::vector<ListBlock> blocks_;
  ListContext context_;
  std::unique_ptr<PlainEntries> plain_;
  ListOffers offers_;
  std::vector<ListWorkspace> workspaces_;
};

}  // namespace

std::unique_ptr<RowPass> list_rows(const Problem& problem, std::shared_ptr<Neighbors> neighbors,
                                   Blocks blocks, bool short_lists) {
  return std::make_unique<ListRows>(problem, std::move(neighbors), blocks, short_lists);
}

}  // namespace affinityprop
