// A row supports the columns above its *boundary* M / g, and the source's search finds those. A
// block keeps what its rows have found while that fits in a fixed room. The other rows compute
// their similarities again in every iteration.

#include "messages/lists/plain_entries.hpp"
#include "messages/pruned/identities.hpp"
#include "search/sort.hpp"
#include "similarity/blocks.hpp"
#include "similarity/limited.hpp"

namespace affinityprop {
namespace {

/// A block's room, in entries for each of its rows.
constexpr std::size_t kRoomPerRow = 768;
/// While there is room, a search finds about so many columns at least. A sample gives the level.
constexpr int kUsualLength = 384, kSampleRank = 12;
/// How much farther than its boundary a row searches, as a share of its depth.
constexpr double kReachMargin = 0.15;
/// A search holds the hits of so many rows at once.
constexpr std::size_t kRowsAtOnce = 128;
/// What picking out a hit costs, in pairs of a plain pass over a row.
constexpr std::size_t kCostOfHit = 64;

struct Row : Neighbors::List {
  /// At or below this, a column gets no more from the row than any column does.
  double boundary = kInfinity;
  /// How many columns are above it.
  std::size_t supported = 0;
};

struct alignas(64) Block {
  std::vector<Row> rows;
  /// How many more entries it may keep.
  std::size_t room = 0;
  /// Whether a row lacked room in the last iteration.
  bool is_crowded = false;
  /// A row that supports more columns than this keeps none.
  std::size_t longest = 0;
};

class SearchedEntries final : public ReplayedEntries {
 public:
  explicit SearchedEntries(const ListContext& context)
      : ReplayedEntries(context),
        search_(make_search(problem.similarity(), problem.candidates(), problem.runtime())),
        deepens_(!dynamic_cast<const Limited*>(&problem.similarity())),
        blocks_(blocks) {}

  void begin(const ListBlock& owner) override {
    Block& block = blocks_[owner.number];
    if (!block.rows.empty()) return;
    block.rows.resize((owner.groups.size() - 1) * kGroupRows + owner.groups.back().size);
    block.room = kRoomPerRow * block.rows.size();
  }

  std::size_t add_support(ListBlock& owner, int, double* support) override {
    Block& block = blocks_[owner.number];
    const Index first_row = owner.groups[0].first_row, count = Index(block.rows.size());
    const bool was_crowded = std::exchange(block.is_crowded, false);
    block.longest = was_crowded ? make_room(block) : problem.size();
    std::vector<Query> queries;
    std::vector<Index> whole_rows;
    for (Index j = 0; j < count; ++j) {
      Row& row = block.rows[j];
      if (const Index ahead = j + 4; ahead < count) {
        prefetch_list(block.rows[ahead], block.rows[ahead].supported + 1);
      }
      const Index i = first_row + j;
      const double top = owner.groups[j / kGroupRows].top.lane[j % kGroupRows];
      const double boundary = level(owner, i) / terms.gain;
      const double last =
          std::exchange(row.boundary, std::max(boundary - 0x1p-50 * std::abs(boundary), least(i)));
      if (row.boundary >= top) {
        row.supported = 0;
        continue;
      }
      if (row.boundary >= row.threshold) {
        add(row, level(owner, i), support);
        continue;
      }
      cut(block, row, 0);
      if (row.supported > std::max(block.longest, problem.candidates().size() / kCostOfHit)) {
        whole_rows.push_back(i);
        continue;
      }
      const double fall = positive_part(std::min(last, top) - row.boundary);
      const double margin = row.supported > block.longest
                                ? 0
                                : std::max(kReachMargin * (top - row.boundary), fall / 2);
      queries.push_back({i, problem.weights()[i], std::max(row.boundary - margin, least(i))});
    }
    for (std::size_t first = 0; first < queries.size(); first += kRowsAtOnce) {
      const Span<Query> batch = Span<Query>(queries).slice(first, kRowsAtOnce);
      if (!was_crowded && deepens_) deepen(&queries[first], batch.size());
      search_->within(batch, [&](std::size_t position, std::vector<Hit>& hits) {
        take_in(owner, batch[position], hits, support);
      });
    }
    if (!whole_rows.empty()) add_whole(owner, whole_rows, support);
    add_least(owner, support);
    return keep_past(owner) + block.rows.size() * sizeof(Row) +
           (kRoomPerRow * block.rows.size() - block.room) * (sizeof(Index) + sizeof(double));
  }

 private:
  double least(Index i) const { return problem.weights()[i] * problem.similarity().traits().least; }

  static double mean_best(const ListBlock& owner, Index i) {
    const Index j = i - owner.groups[0].first_row;
    return owner.groups[j / kGroupRows].mean_best.now.lane[j % kGroupRows];
  }

  /// A search costs about the same however little it finds, and boundaries sink at first.
  void deepen(Query* queries, std::size_t count) const {
    Index rows[kRowsAtOnce];
    double levels[kRowsAtOnce];
    for (std::size_t j = 0; j < count; ++j) rows[j] = queries[j].row;
    search_->levels({rows, count}, kSampleRank, kUsualLength / kSampleRank, levels);
    for (std::size_t j = 0; j < count; ++j) {
      const double floor = std::max(queries[j].weight * levels[j], least(rows[j]));
      queries[j].floor = std::min(queries[j].floor, floor);
    }
  }

  /// Stands for M, once every column has had the responsibility of the least similarity.
  double level(const ListBlock& owner, Index i) const {
    return std::max(mean_best(owner, i), terms.gain * least(i));
  }

  /// Pairs that share nothing tie at the least similarity, and would fill any room.
  void add_least(ListBlock& owner, double* support) const {
    const Index first = owner.groups[0].first_row;
    const Index last = first + Index(blocks_[owner.number].rows.size());
    const auto given_by = [&](Index i) {
      return positive_part(terms.gain * least(i) - mean_best(owner, i));
    };
    double sum = 0;
    for (Index i = first; i < last; ++i) sum += given_by(i);
    if (sum == 0) return;
    for (Index k : problem.candidates()) {
      support[k] += first <= k && k < last ? sum - given_by(k) : sum;
      owner.pages.add(k);
    }
  }

  void add(Row& row, double level, double* AFFINITYPROP_RESTRICT support) const {
    const ListView list = view_of(row);
    const double gain = terms.gain, boundary = row.boundary;
    Index place = 0;
    for (; place < list.length && list.similarities[place] > boundary; ++place) {
      support[list.columns[place]] +=
          positive_part(plain_responsibility(list.similarities[place], gain, level));
    }
    row.supported = place;
  }

  /// For rows that support too many columns to keep them, or to pick them out.
  void add_whole(ListBlock& owner, Indices rows, double* support) {
    Block& block = blocks_[owner.number];
    block.is_crowded = true;
    const Indices candidates = problem.candidates();
    std::vector<double> sums(candidates.size());
    const auto add_piece = [&](std::size_t j, Indices piece, const double* values) {
      const Index i = rows[j], start = Index(piece.data() - candidates.data());
      const auto add_part = [&](const Index* first, const Index* last) {
        const auto at = first - piece.data();
        return list_kernels().add_row(values + at, Index(last - first), problem.weights()[i],
                                      terms.gain, level(owner, i), sums.data() + start + at);
      };
      const auto [own, after] = std::equal_range(piece.begin(), piece.end(), i);
      std::size_t& supported = block.rows[i - owner.groups[0].first_row].supported;
      if (start == 0) supported = 0;
      supported += add_part(piece.begin(), own) + add_part(after, piece.end());
    };
    for_each_piece(problem.similarity(), rows, candidates, problem.runtime(), add_piece);
    for (std::size_t j = 0; j < sums.size(); ++j) {
      support[candidates[j]] += sums[j];
      owner.pages.add(candidates[j]);
    }
  }

  /// Adds the support of a search's hits, and keeps them if there is room.
  void take_in(ListBlock& owner, const Query& query, std::vector<Hit>& hits, double* support) {
    Block& block = blocks_[owner.number];
    Row& row = block.rows[query.row - owner.groups[0].first_row];
    const double gain = terms.gain, level = this->level(owner, query.row);
    const double boundary = row.boundary;
    std::size_t supported = 0;
    for (const Hit& hit : hits) {
      support[hit.column] += positive_part(plain_responsibility(hit.similarity, gain, level));
      supported += hit.similarity > boundary;
      owner.pages.add(hit.column);
    }
    row.supported = supported;
    if (supported > std::min(block.room, block.longest))
      return static_cast<void>(block.is_crowded = true);
    sort_falling(hits);
    const bool has_plenty = block.longest == std::size_t(problem.size());
    std::size_t length =
        std::min({hits.size(), has_plenty ? 2 * supported + kUsualLength : least_length(supported),
                  block.room});
    row.threshold = length < hits.size() ? hits[length].similarity : query.floor;
    while (length > 0 && hits[length - 1].similarity == row.threshold) --length;
    resize_exactly(row.columns, length);
    resize_exactly(row.similarities, length);
    for (std::size_t j = 0; j < length; ++j) {
      row.columns[j] = hits[j].column;
      row.similarities[j] = hits[j].similarity;
    }
    block.room -= length;
  }

  static std::size_t least_length(std::size_t supported) { return supported * 3 / 2 + 64; }

  /// A search costs any row about the same, so the rows that support fewest columns get the room.
  /// Returns the most that one of those supports.
  std::size_t make_room(Block& block) const {
    std::vector<std::size_t> counts;
    for (const Row& row : block.rows) counts.push_back(row.supported);
    std::sort(counts.begin(), counts.end());
    std::size_t longest = problem.size(), total = 0;
    for (std::size_t count : counts) {
      total += least_length(count);
      if (total > kRoomPerRow * counts.size()) longest = std::min(longest, count - 1);
    }
    for (Row& row : block.rows) {
      cut(block, row, row.supported > longest ? 0 : least_length(row.supported));
    }
    return longest;
  }

  /// Gives back the room of a row's entries beyond `length`, if they are many.
  static void cut(Block& block, Row& row, std::size_t length) {
    if (8 * length >= 7 * row.columns.size()) return;
    row.threshold = row.similarities[length];
    while (length > 0 && row.similarities[length - 1] == row.threshold) --length;
    block.room += row.columns.size() - length;
    row.columns = std::vector<Index>(row.columns.data(), row.columns.data() + length);
    row.similarities =
        std::vector<double>(row.similarities.data(), row.similarities.data() + length);
  }

  std::unique_ptr<Search> search_;
  /// Not under a limit, where levels may come from a screen, which rounds by the instruction set.
  bool deepens_;
  std::vector<Block> blocks_;
};

}  // namespace

std::unique_ptr<PlainEntries> searched_entries(const ListContext& context) {
  return std::make_unique<SearchedEntries>(context);
}

}  // namespace affinityprop
