#include "messages/support.hpp"

#include "base/common.hpp"
#include "base/platform.hpp"
#include "messages/engines.hpp"
#include "messages/kernels.hpp"

namespace affinityprop {
namespace {

constexpr Index kPage = BlockSupport::kPage;
static_assert(kPage == kGroupRows);

}  // namespace

Index rows_per_block(Index n) { return std::max(std::clamp(n / 32, 64, 512), n / 256) / 64 * 64; }

RowOutput::RowOutput(Index n) : rival(n), choice(n), support(block_count(n)) {}

void PageSet::move_out(std::vector<double>& sums, BlockSupport& support) const {
  std::vector<Index>& pages = support.pages;
  pages.clear();
  for (std::size_t w = 0; w < words_.size(); ++w) {
    for (std::uint64_t word = words_[w]; word; word &= word - 1) {
      pages.push_back(static_cast<Index>(64 * w + lowest_bit(word)));
    }
  }
  support.values.resize(pages.size() * kPage);
  pages.resize(column_kernels().take_pages(
      sums.data(), pages.data(), static_cast<Index>(pages.size()), support.values.data()));
  support.values.resize(pages.size() * kPage);
}

void sum_blocks(const std::vector<BlockSupport>& blocks, Index first, Index last, double* support) {
  std::fill(support + first, support + last, 0.0);
  for (const BlockSupport& block : blocks) {
    const Indices pages = block.pages;
    const Index* const from = std::lower_bound(pages.begin(), pages.end(), first / kPage);
    const Index* const to = std::upper_bound(from, pages.end(), (last - 1) / kPage);
    column_kernels().add_pages(support, from, static_cast<Index>(to - from),
                               block.values.data() + (from - pages.begin()) * kPage);
  }
}

}  // namespace affinityprop
