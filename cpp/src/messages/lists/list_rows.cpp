// The pruned engine for any similarity: each row follows its own list.

#include "base/platform.hpp"
#include "messages/lists/list_offers.hpp"

namespace affinityprop {
namespace {

class ListRows final : public PrunedRows {
 public:
  ListRows(const Problem& problem, std::shared_ptr<Neighbors> neighbors, Index first_block,
           Index last_block)
      : PrunedRows(problem, first_block, last_block, sizeof(ListGroup) / kGroupRows),
        neighbors_(std::move(neighbors)),
        lists_(*neighbors_),
        kernels_(message_kernels().groups),
        offers_(problem_, lists_, terms_, window_),
        blocks_(last_block - first_block, ListBlock{{}, {}, PageSet(problem.size())}),
        workspaces_(problem.runtime().threads(), ListWorkspace(problem.size())) {}

 private:
  void advance(const RowInput& input) override {
    double unsure = 0, rows = 0;
    for (ListBlock& block : blocks_) {
      unsure += std::exchange(block.unsure, 0);
      rows += static_cast<double>(block.groups.size() * kGroupRows);
    }
    offers_.advance(input, unsure / std::max(rows, 1.0));
  }

  void iterate(const Task& task) override {
    ListBlock& block = blocks_[task.block];
    ListWorkspace& space = workspaces_[task.thread];
    if (block.groups.empty()) start(block, task, space);
    if (rescale_ != 1) {
      for (ListGroup& group : block.groups) group.rescale(rescale_);
    }
    const bool ends_window = window_.steps == kWindow;
    if (ends_window) block.active.clear();
    std::size_t bytes = 0;
    for (std::size_t first = 0; first < block.groups.size(); first += kGroupsAtOnce) {
      const ListBatch batch = {&block.groups[first],
                               std::min(kGroupsAtOnce, block.groups.size() - first), block, space};
      offers_.find(batch, task.input);
      choose(batch, task);
      for (std::size_t g = 0; g < batch.size; ++g) {
        ListGroup& group = batch.groups[g];
        if (ends_window) {
          if (g + 1 < batch.size) prefetch_window((&group)[1]);
          catch_up(group, block);
          offers_.untrack_idle(group, space.offers[g]);
        }
        activate(group, block, space);
        add_bonus_support(group, space.offers[g], space);
        bytes += group.tracked.capacity() * sizeof(TrackedSlot);
        account(task,
                bytes + block.shortfall_bytes + block.active.capacity() * sizeof(ActiveEntry));
      }
    }
    add_plain_support(block.active, space.mean_best.data(), space.support.data());
    block.pages.harvest(space.support, task.support);
  }

  /// A row's first top two are among its own offer and the first two of its list.
  void start(ListBlock& block, const Task& task, ListWorkspace& space) {
    space.requests.clear();
    for (Index i = task.first_row; i < task.last_row; ++i) {
      if (lists_[i].threshold == kInfinity) space.requests.push_back({i, kInfinity});
    }
    lists_.grow(space.requests);
    block.groups.reserve((task.last_row - task.first_row - 1) / kGroupRows + 1);
    for (Index row = task.first_row; row < task.last_row; row += kGroupRows) {
      ListGroup& group = block.groups.emplace_back(row, std::min(kGroupRows, task.last_row - row));
      for (int lane = 0; lane < group.size; ++lane) {
        const ListView list = view_of(lists_[row + lane]);
        group.top.lane[lane] = group.next_similarity.lane[lane] =
            list.length ? list.similarities[0] : lists_[row + lane].threshold;
        for (Index j = 0; j < std::min(2, list.length); ++j) {
          group.track(lane, {list.columns[j], list.similarities[j]}, 0);
          block.pages.add(list.columns[j]);
        }
      }
    }
  }

  AFFINITYPROP_INLINE void prefetch_window(const ListGroup& group) const {
    prefetch(group.mean_best.past, kWindow);
    for (int lane = 0; lane < group.size; ++lane) {
      prefetch_list(lists_[group.first_row + lane], group.active.lane[lane] + 1);
      prefetch(group.shortfalls[lane].data(), group.shortfalls[lane].size());
    }
  }

  /// Reports the rows' choices, and grows the lists that a positive responsibility has outgrown.
  void choose(const ListBatch& batch, const Task& task) {
    std::vector<Neighbors::Request>& requests = batch.space.requests;
    requests.clear();
    for (std::size_t g = 0; g < batch.size; ++g) {
      ListGroup& group = batch.groups[g];
      GroupOffers& offers = batch.space.offers[g];
      kernels_.choose(offers, group.size, task.input.damping, task.input.sole_option_lead,
                      group.mean_best.now, &task.output.rival[group.first_row]);
      for (int lane = 0; lane < group.size; ++lane) {
        const Index i = group.first_row + lane;
        const auto column = static_cast<Index>(offers.column.lane[lane]);
        task.output.choice[i] = column == kSelf ? i : column;
        const double mean_best = group.mean_best.now.lane[lane];
        if (is_positive(group.next_similarity.lane[lane], mean_best) &&
            is_positive(lists_[i].threshold, mean_best)) {
          const double boundary = mean_best / terms_.gain;
          requests.push_back({i, boundary - 0x1p-50 * std::abs(boundary)});
          group.search_effort[lane] = 0;
        }
      }
    }
    lists_.grow(requests);
  }

  bool is_positive(double similarity, double mean_best) const {
    return plain_responsibility(similarity, terms_.gain, mean_best) > 0;
  }

  /// Ends the window, which leaves no entry active.
  void catch_up(ListGroup& group, ListBlock& block) const {
    for (int lane = 0; lane < group.size; ++lane) {
      ListView list = view_of(lists_[group.first_row + lane]);
      list.length = std::exchange(group.active.lane[lane], 0);
      if (list.length == 0) continue;
      std::vector<double>& shortfalls = group.shortfalls[lane];
      const std::size_t size = std::max(padded(list.length - 1), shortfalls.size());
      block.shortfall_bytes += (size - shortfalls.size()) * sizeof(double);
      resize_exactly(shortfalls, size);
      kernels_.catch_up(list, group.mean_best, lane, window_, shortfalls.data());
      group.next_similarity.lane[lane] = list.similarities[0];
    }
  }

  /// Activates the entries whose responsibilities have turned positive.
  void activate(ListGroup& group, ListBlock& block, ListWorkspace& space) const {
    const Index first = group.first_row - block.groups[0].first_row;
    std::copy_n(group.mean_best.now.lane, kGroupRows, &space.mean_best[first]);
    for (int lane = 0; lane < group.size; ++lane) {
      const double mean_best = group.mean_best.now.lane[lane];
      if (!is_positive(group.next_similarity.lane[lane], mean_best)) continue;
      const Neighbors::List& whole = lists_[group.first_row + lane];
      const ListView list = view_of(whole);
      Index j = group.active.lane[lane];
      for (; j < list.length && is_positive(list.similarities[j], mean_best); ++j) {
        block.active.push_back({list.similarities[j], list.columns[j], first + lane});
        block.pages.add(list.columns[j]);
      }
      group.active.lane[lane] = j;
      group.next_similarity.lane[lane] = j < list.length ? list.similarities[j] : whole.threshold;
    }
  }

  /// Row by row, so that the order of a column's terms does not depend on what is tracked.
  void add_bonus_support(ListGroup& group, const GroupOffers& offers, ListWorkspace& space) const {
    std::vector<Lanes>& added = space.added;
    if (added.size() < group.tracked.size()) added.resize(group.tracked.size());
    kernels_.tracked_support(group.tracked.data(), group.slots(), group.mean_best.now, terms_,
                             offers, added.data());
    double* const AFFINITYPROP_RESTRICT support = space.support.data();
    for (int lane = 0; lane < group.size; ++lane) {
      for (Index j = 0; j < group.slots(); ++j) {
        support[group.tracked[j].column.lane[lane]] += added[j].lane[lane];
      }
    }
  }

  void add_plain_support(Span<ActiveEntry> active, const double* mean_best,
                         double* AFFINITYPROP_RESTRICT support) const {
    const double gain = terms_.gain;
    for (const ActiveEntry& entry : active) {
      support[entry.column] +=
          positive_part(plain_responsibility(entry.similarity, gain, mean_best[entry.row]));
    }
  }

  std::shared_ptr<Neighbors> neighbors_;
  Neighbors& lists_;
  const GroupKernels& kernels_;
  ListOffers offers_;
  std::vector<ListBlock> blocks_;
  std::vector<ListWorkspace> workspaces_;
};

}  // namespace

std::unique_ptr<RowPass> list_rows(const Problem& problem, std::shared_ptr<Neighbors> neighbors,
                                   Index first_block, Index last_block) {
  return std::make_unique<ListRows>(problem, std::move(neighbors), first_block, last_block);
}

}  // namespace affinityprop
