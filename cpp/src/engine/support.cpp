#include "engine/support.hpp"

#include "common.hpp"

namespace affinityprop {
namespace {

constexpr Index kPage = BlockSupport::kPage;

}  // namespace

Index rows_per_block(Index n) { return std::max(std::clamp(n / 32, 64, 512), n / 256) / 64 * 64; }

RowOutput::RowOutput(Index n) : rival(n), choice(n), support((n - 1) / rows_per_block(n) + 1) {}

void PageSet::harvest(std::vector<double>& sums, BlockSupport& support) const {
  std::size_t marked = 0, kept = 0;
  for (std::uint64_t word : words_) marked += word ? __builtin_popcountll(word) : 0;
  support.pages.resize(marked);
  support.values.resize(marked * kPage);
  Index* const pages = support.pages.data();
  double* const values = support.values.data();
  for (std::size_t w = 0; w < words_.size(); ++w) {
    for (std::uint64_t word = words_[w]; word; word &= word - 1) {
      const std::size_t page = 64 * w + __builtin_ctzll(word);
      std::uint64_t bits[kPage], any = 0;
      std::memcpy(bits, &sums[page * kPage], sizeof bits);
      std::memset(&sums[page * kPage], 0, sizeof bits);
      std::memcpy(values + kept * kPage, bits, sizeof bits);
      for (std::uint64_t value : bits) any |= value;
      pages[kept] = static_cast<Index>(page);
      kept += any != 0;
    }
  }
  support.pages.resize(kept);
  support.values.resize(kept * kPage);
}

void sum_blocks(const std::vector<BlockSupport>& blocks, Index first, Index last,
                double* __restrict support) {
  std::fill(support + first, support + last, 0.0);
  for (const BlockSupport& block : blocks) {
    const std::vector<Index>& pages = block.pages;
    std::size_t j = std::lower_bound(pages.begin(), pages.end(), first / kPage) - pages.begin();
    for (; j < pages.size() && pages[j] * kPage < last; ++j) {
      const double* __restrict values = &block.values[j * kPage];
      for (Index lane = 0; lane < kPage; ++lane) support[pages[j] * kPage + lane] += values[lane];
    }
  }
}

}  // namespace affinityprop
