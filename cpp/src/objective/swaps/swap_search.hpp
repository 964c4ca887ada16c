#pragma once

#include "objective/swaps/voters.hpp"

namespace affinityprop {

/// What a candidate was last seen to gain: by its best swap, and by that with its own exemplar.
struct Trial {
  Index candidate;
  double best_gain, own_gain, add_gain;
};

/// Swaps exemplars for candidates, as long as that lowers the voters' cost.
class SwapSearch {
 public:
  explicit SwapSearch(const Costs& costs);

  /// `homes` gives each point's label. The candidates are taken in loads that fit the cache.
  std::vector<Trial> run(Voters& voters, Indices candidates, Indices homes);

 private:
  struct Swap {
    double gain;
    Index label;
    int lane;
  };

  /// Fills in the batch's trials.
  Swap best_swap(const Voters& voters, const BatchCosts* batch, Trial* trials, std::size_t count,
                 Indices homes) const;

  const Costs& costs_;
  Reservation memory_;
  std::unique_ptr<BatchCosts[]> load_;
  std::size_t capacity_ = 0;
};

}  // namespace affinityprop
