#pragma once

#include <algorithm>

#include "affinityprop/problem.hpp"

namespace affinityprop {

/// The points [first, last).
struct Range {
  Index first, last;
};

/// A graph's runs of consecutive points that no link leaves. No message passes between them, so
/// each may stop as if it were the whole problem.
class Components {
 public:
  /// Without `may_split`, and for any other source, all points are one component.
  Components(const Problem& problem, bool may_split);

  bool are_several() const { return running_.size() > 1; }

  /// Stops each running component for which `is_settled(range)`.
  template <class IsSettled>
  void stop(IsSettled&& is_settled) {
    std::vector<Range> left;
    for (Range component : running_) {
      if (!is_settled(component)) left.push_back(component);
    }
    keep_running(std::move(left));
  }

  /// Calls `body(first, last)` for the stretches of running points in a range.
  template <class Body>
  void for_running(Range range, Body&& body) const {
    for (const Range* stretch = first_stretch(range.first);
         stretch != stretches_.data() + stretches_.size() && stretch->first < range.last;
         ++stretch) {
      body(std::max(stretch->first, range.first), std::min(stretch->last, range.last));
    }
  }

  /// As `RowInput::has_stopped`.
  Span<std::uint8_t> stopped_groups() const { return stopped_groups_; }

 private:
  void keep_running(std::vector<Range> components);
  /// The first that ends after this point.
  const Range* first_stretch(Index point) const;

  Index n_;
  /// In the second, neighbours are joined.
  std::vector<Range> running_, stretches_;
  std::vector<std::uint8_t> stopped_groups_;
};

}  // namespace affinityprop
