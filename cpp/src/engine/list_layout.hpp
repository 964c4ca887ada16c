#pragma once

#include "engine/ceilings.hpp"
#include "engine/group.hpp"

namespace affinityprop {

/// Groups whose rows each follow their own list. It serves any similarity.
///
/// In calm iterations a row *watches*: it tracks the few columns whose ceilings bring them above a
/// floor just under its second offer, and then needs neither the rest of its list nor a search.
class ListLayout {
 public:
  struct Rows : Group {
    using Group::Group;

    std::size_t bytes() const {
      return Group::bytes() + similarities.capacity() * (sizeof(Lanes) + sizeof(LaneIndices));
    }

    /// Copies of the lists' thresholds and lengths.
    Lanes threshold = same_lanes(-kInfinity);
    LaneIndices listed = {};
    /// Infinite while the row does not watch.
    Lanes watch_floor = same_lanes(kInfinity);
    /// How many columns the row's searches have scanned since its list last grew.
    float search_effort[kGroupRows] = {};
    std::vector<Lanes> similarities;
    std::vector<LaneIndices> columns;
  };

  /// Enough to fill the batches of a search.
  static constexpr std::size_t kGroupsAtOnce = 64;

  ListLayout(const Problem& problem, Neighbors& lists, const ColumnTerms& terms);

  void start(Rows* first, Rows* last, Workspace& space);
  /// `mean_length` is the groups' mean number of slots.
  void advance(const RowInput& input, double mean_length);
  void iterate(Rows* first, Rows* last, Workspace& space);

 private:
  static ListView view(Rows& rows) {
    return {rows.view(), rows.similarities.data(), rows.columns.data()};
  }

  void tell_of_raised(Rows* first, Rows* last, Workspace& space) const;
  void find_offers(Rows* first, Rows* last, Workspace& space) const;
  double floor(const Rows& rows, int lane, const GroupOffers& offers) const;
  void conclude(Rows& rows, int lane, Span<Hit> unlisted, GroupOffers& offers,
                PageSet& pages) const;
  void watch(Rows& rows, int lane, Span<Hit> unlisted, GroupOffers& offers, PageSet& pages) const;
  void grow(Rows* first, Workspace& space);
  void adopt(Rows& rows, int lane) const;

  const Problem& problem_;
  Neighbors& lists_;
  const ColumnTerms& terms_;
  Ceilings ceilings_;
  /// All candidates. The offsets are the ceilings in a calm iteration, and else the availabilities.
  std::unique_ptr<Search> outside_;
};

}  // namespace affinityprop
