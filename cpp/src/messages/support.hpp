#pragma once

#include "affinityprop/row_pass.hpp"

namespace affinityprop {

/// The pages of columns that a block's rows may support.
class PageSet {
 public:
  explicit PageSet(Index n = 0) : words_(n / BlockSupport::kPage / 64 + 1) {}

  void add(Index column) {
    const auto page = static_cast<std::uint32_t>(column) / BlockSupport::kPage;
    words_[page / 64] |= std::uint64_t{1} << page % 64;
  }

  /// For kernels: a bit for each page.
  std::uint64_t* words() { return words_.data(); }

  void clear() { std::fill(words_.begin(), words_.end(), 0); }

  /// Moves these pages of a thread's running sums into `support`, and leaves zeros behind.
  void move_out(std::vector<double>& sums, BlockSupport& support) const;

 private:
  std::vector<std::uint64_t> words_;
};

/// The length of an array of n sums, in whole pages.
inline std::size_t padded(Index n) { return (n / BlockSupport::kPage + 1) * BlockSupport::kPage; }

/// Sums columns [first, last) over the blocks, in order. `first` starts a page.
void sum_blocks(const std::vector<BlockSupport>& blocks, Index first, Index last, double* support);

}  // namespace affinityprop
