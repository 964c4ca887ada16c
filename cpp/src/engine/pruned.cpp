// The pruned engine: it derives the columns' terms, and takes blocks of rows through a layout.

#include "engine/list_layout.hpp"
#include "engine/tile_layout.hpp"

namespace affinityprop {
namespace {

/// Shortfalls are stored divided by the decay, which restarts before they could overflow.
constexpr double kSmallestDecay = 1e-30;

template <class Layout>
class PrunedRows final : public RowPass {
 public:
  PrunedRows(const Problem& problem, std::shared_ptr<Neighbors> neighbors, Index first_block,
             Index last_block)
      : problem_(problem),
        neighbors_(std::move(neighbors)),
        availability_(problem.size()),
        surplus_(problem.size()),
        terms_{availability_.data(), surplus_.data(), 0, 0, 0, 1, 0, 0},
        layout_(problem_, *neighbors_, terms_),
        first_block_(first_block),
        workspaces_(problem.runtime().threads()),
        memory_(problem.runtime(), "its messages", kListAdvice) {
    const std::int64_t size = rows_per_block(problem.size()), n = problem.size();
    require(0 <= first_block && first_block < last_block && (last_block - 1) * size < n,
            "the range of blocks is empty or out of range");
    // Beside the groups there are the empty lists, and some two dozen vectors over all points.
    memory_.add((last_block - first_block) * size / kGroupRows * sizeof(Rows) +
                n * (280.0 + 8 * workspaces_.size()));
    for (Index b = first_block; b < last_block; ++b) {
      blocks_.push_back({static_cast<Index>(b * size),
                         static_cast<Index>(std::min(n, (b + 1) * size)),
                         {},
                         PageSet(problem.size())});
    }
  }

  void run(const RowInput& input, RowOutput& output) override {
    const double rescale = advance_terms(input);
    double mean_length = 0;
    for (const Block& block : blocks_) mean_length += block.mean_length / blocks_.size();
    layout_.advance(input, mean_length);
    problem_.runtime().parallel_for(blocks_.size(), [&](std::size_t b, int thread) {
      Block& block = blocks_[b];
      Workspace& space = workspaces_[thread];
      space.input = &input;
      space.output = &output;
      space.pages = &block.pages;
      space.support.resize(padded(problem_.size()));
      space.offers.resize(Layout::kGroupsAtOnce);
      if (block.groups.empty()) start(block, space);
      if (rescale != 1) {
        for (Rows& rows : block.groups) rows.rescale_shortfalls(rescale);
      }
      const std::size_t count = block.groups.size();
      for (std::size_t first = 0; first < count; first += Layout::kGroupsAtOnce) {
        Rows* const groups = block.groups.data();
        layout_.iterate(groups + first, groups + std::min(count, first + Layout::kGroupsAtOnce),
                        space);
      }
      block.pages.harvest(space.support, output.support[first_block_ + b]);
      measure(block, output.support[first_block_ + b]);
    });
  }

 private:
  using Rows = typename Layout::Rows;

  struct alignas(64) Block {
    Index first, last;
    std::vector<Rows> groups;
    PageSet pages;
    std::size_t bytes = 0;
    double mean_length = 0;
  };

  /// Returns what every shortfall must first be multiplied by: 1 unless the decay restarts.
  double advance_terms(const RowInput& input) {
    const double damping = input.last_damping;
    terms_.damping = input.damping;
    terms_.last_gain = std::exchange(terms_.gain, damp(terms_.gain, 1.0, input.damping));
    terms_.decay *= damping;
    const double rescale = terms_.decay < kSmallestDecay ? std::exchange(terms_.decay, 1) : 1;
    terms_.sinking_rate = (1 - damping) / terms_.decay;

    constexpr std::size_t kGrain = 2048;
    const Indices candidates = problem_.candidates();
    std::vector<double> largest((candidates.size() - 1) / kGrain + 1);
    problem_.runtime().parallel_ranges(
        candidates.size(), kGrain, [&](std::size_t first, std::size_t last) {
          double highest = -kInfinity;
          for (Index k : candidates.slice(first, last - first)) {
            const double total = input.column_total[k];
            availability_[k] = damp(availability_[k], availability_target(total, 0.0), damping);
            surplus_[k] = positive_part(total);
            highest = larger(highest, availability_[k]);
          }
          largest[first / kGrain] = highest;
        });
    terms_.largest_availability = *std::max_element(largest.begin(), largest.end());
    return rescale;
  }

  void start(Block& block, Workspace& space) {
    block.groups.reserve((block.last - block.first) / kGroupRows + 1);
    for (Index row = block.first; row < block.last; row += kGroupRows) {
      block.groups.emplace_back(row, std::min(kGroupRows, block.last - row));
    }
    layout_.start(block.groups.data(), block.groups.data() + block.groups.size(), space);
  }

  void measure(Block& block, const BlockSupport& support) {
    std::size_t bytes = support.values.capacity() * sizeof(double), slots = 0;
    for (const Rows& rows : block.groups) {
      bytes += rows.bytes();
      slots += rows.length();
    }
    block.mean_length = static_cast<double>(slots) / block.groups.size();
    if (bytes > block.bytes)
      memory_.add(static_cast<double>(bytes - std::exchange(block.bytes, bytes)));
  }

  Problem problem_;
  std::shared_ptr<Neighbors> neighbors_;
  std::vector<double> availability_, surplus_;
  ColumnTerms terms_;
  Layout layout_;
  Index first_block_;
  std::vector<Block> blocks_;
  std::vector<Workspace> workspaces_;
  Reservation memory_;
};

}  // namespace

std::unique_ptr<RowPass> pruned_rows(const Problem& problem, std::shared_ptr<Neighbors> neighbors,
                                     Index first_block, Index last_block) {
  require(neighbors && neighbors->serves(problem), "neighbors were made for another problem");
  if (TileLayout::suits(problem)) {
    return std::make_unique<PrunedRows<TileLayout>>(problem, std::move(neighbors), first_block,
                                                    last_block);
  }
  return std::make_unique<PrunedRows<ListLayout>>(problem, std::move(neighbors), first_block,
                                                  last_block);
}

}  // namespace affinityprop
