#include "messages/lists/plain_entries.hpp"
#include "messages/pruned/identities.hpp"

namespace affinityprop {
namespace {

/// A listed entry is *active* once its responsibility has been positive in this epoch. Copied out
/// of the lists, these make one short stream for a block.
struct ActiveEntry {
  double similarity;
  Index column;
  /// Counted from the block's first.
  Index row;
};

struct Row {
  /// Of the list's first entries, when the epoch began.
  std::vector<double> shortfalls;
  /// How many of them are active.
  Index active = 0;
};

struct alignas(64) Block {
  std::vector<Row> rows;
  /// For each row, M and the best similarity among its inactive columns, listed or not.
  std::vector<double> mean_best, next_similarity;
  std::vector<ActiveEntry> active;
  std::size_t shortfall_bytes = 0;
};

class StoredEntries final : public PlainEntries, ListContext {
 public:
  explicit StoredEntries(const ListContext& context) : ListContext(context), blocks_(blocks) {}

  void begin(const ListBlock& owner) override {
    Block& block = blocks_[owner.number];
    if (block.rows.empty()) {
      for (const ListGroup& group : owner.groups) {
        block.next_similarity.insert(block.next_similarity.end(), group.top.lane,
                                     group.top.lane + group.size);
      }
      block.rows.resize(block.next_similarity.size());
      block.mean_best.resize(owner.groups.size() * kGroupRows);
    }
    if (terms.rescale == 1) return;
    for (Row& row : block.rows) {
      for (double& shortfall : row.shortfalls) shortfall *= terms.rescale;
    }
  }

  double shortfall(const ListBlock& owner, std::size_t g, int lane, Hit entry,
                   Index place) const override {
    // An unlisted entry has never had a positive responsibility.
    if (place == kUnlisted) return 0;
    const std::vector<double>& stored =
        blocks_[owner.number].rows[g * kGroupRows + lane].shortfalls;
    const MeanBest& mean_best = owner.groups[g].mean_best;
    const double* const surpluses = surpluses_of(history.present(), entry.column);
    return replay(
        std::size_t(place) < stored.size() ? stored[place] : 0, entry.similarity, history.present(),
        [&](int step) { return mean_best.past[step].lane[lane]; },
        [&](int step) { return surpluses[step]; });
  }

  std::size_t add_support(ListBlock& owner, int, double* AFFINITYPROP_RESTRICT support) override {
    Block& block = blocks_[owner.number];
    for (std::size_t g = 0; g < owner.groups.size(); ++g) {
      std::copy_n(owner.groups[g].mean_best.now.lane, kGroupRows, &block.mean_best[g * kGroupRows]);
    }
    if (history.ends_epoch()) catch_up(owner, block);
    activate(owner, block);
    const double gain = terms.gain, *const mean_best = block.mean_best.data();
    for (const ActiveEntry& entry : block.active) {
      support[entry.column] +=
          positive_part(plain_responsibility(entry.similarity, gain, mean_best[entry.row]));
    }
    return block.shortfall_bytes + block.active.capacity() * sizeof(ActiveEntry);
  }

 private:
  /// Ends the epoch, which leaves no entry active.
  void catch_up(ListBlock& owner, Block& block) const {
    block.active.clear();
    owner.pages.clear();
    for (const ListGroup& group : owner.groups) {
      for (const TrackedSlot& slot : group.tracked) {
        for (Index k : slot.column.lane) owner.pages.add(k);
      }
    }
    const Index first_row = owner.groups[0].first_row, count = Index(block.rows.size());
    for (Index j = 0; j < count; ++j) {
      if (const Index ahead = j + kGroupRows; ahead < count) {
        const Row& next = block.rows[ahead];
        prefetch(&owner.groups[ahead / kGroupRows].mean_best.past[j % kGroupRows * 2], 2);
        prefetch_list(lists[first_row + ahead], next.active + 1);
        prefetch(next.shortfalls.data(),
                 std::min<std::size_t>(next.active, next.shortfalls.size()));
      }
      Row& row = block.rows[j];
      ListView list = view_of(lists[first_row + j]);
      list.length = std::exchange(row.active, 0);
      if (list.length == 0) continue;
      const std::size_t size = std::max(padded(list.length - 1), row.shortfalls.size());
      block.shortfall_bytes += (size - row.shortfalls.size()) * sizeof(double);
      resize_exactly(row.shortfalls, size);
      list_kernels().catch_up(list, owner.groups[j / kGroupRows].mean_best, j % kGroupRows,
                              history.present(), row.shortfalls.data());
      block.next_similarity[j] = list.similarities[0];
    }
  }

  /// Activates the entries whose responsibilities have turned positive, in lists that grow to hold
  /// them.
  void activate(ListBlock& owner, Block& block) const {
    const Index first_row = owner.groups[0].first_row;
    const double gain = terms.gain;
    const auto is_positive = [&](double similarity, Index j) {
      return plain_responsibility(similarity, gain, block.mean_best[j]) > 0;
    };
    std::vector<Index> rising;
    std::vector<Neighbors::Request> requests;
    for (Index j = 0; j < Index(block.rows.size()); ++j) {
      if (!is_positive(block.next_similarity[j], j)) continue;
      rising.push_back(j);
      if (!is_positive(lists[first_row + j].threshold, j)) continue;
      const double boundary = block.mean_best[j] / gain;
      requests.push_back({first_row + j, boundary - 0x1p-50 * std::abs(boundary)});
      owner.groups[j / kGroupRows].search_effort[j % kGroupRows] = 0;
    }
    lists.grow(requests);
    for (Index j : rising) {
      const ListView list = view_of(lists[first_row + j]);
      Index place = block.rows[j].active;
      for (; place < list.length && is_positive(list.similarities[place], j); ++place) {
        block.active.push_back({list.similarities[place], list.columns[place], j});
        owner.pages.add(list.columns[place]);
      }
      block.rows[j].active = place;
      block.next_similarity[j] =
          place < list.length ? list.similarities[place] : lists[first_row + j].threshold;
    }
  }

  std::vector<Block> blocks_;
};

}  // namespace

std::unique_ptr<PlainEntries> stored_entries(const ListContext& context) {
  return std::make_unique<StoredEntries>(context);
}

}  // namespace affinityprop
