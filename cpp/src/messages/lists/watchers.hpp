#pragma once

#include "messages/lists/list_group.hpp"

namespace affinityprop {

/// The lists turned round: for each column, the rows that list it. It tells rows of a raised
/// ceiling without their asking, which pays where asking is as dear as looking.
class Watchers {
 public:
  Watchers(const Problem& problem, const Neighbors& lists);

  /// Takes in the blocks' lists anew if they have grown much, and lowers their rows' `unwatched`.
  void follow(std::vector<ListBlock>& blocks);

  /// Voids the shortlist of each row that lists a raised column, and no longer may ignore it.
  void tell(const Ceilings& ceilings) const;

 private:
  struct Watcher {
    /// Counted from the first block's first.
    std::uint32_t row;
    /// Rounded up.
    float similarity;
  };

  const Neighbors& lists_;
  Reservation memory_;
  std::vector<ListGroup*> groups_;
  /// Where each column's watchers end.
  std::vector<std::size_t> ends_;
  std::vector<Watcher> watchers_;
};

}  // namespace affinityprop
