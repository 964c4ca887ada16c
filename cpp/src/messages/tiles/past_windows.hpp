#pragma once

#include <deque>

#include "messages/tiles/page_tree.hpp"

namespace affinityprop {

/// The columns' side of the windows that still weigh in any shortfall. A tile that keeps its own
/// side of them can replay a shortfall from the start, and need not store one for each entry.
class PastWindows {
 public:
  explicit PastWindows(Runtime& runtime);

  /// Takes in an iteration, and keeps its window if that is complete.
  void advance(const Window& window, const PageTree& tree, double decay, double rescale);

  /// Windows are numbered from 0. These are the first that is kept, and the last that is complete.
  int first() const { return first_; }
  int last() const { return first_ + static_cast<int>(records_.size()) - 1; }

  const Window& terms(int number) const { return records_[number - first_].terms; }
  /// A column's surplus at each step.
  const double* surplus(int number, Index position) const;

  /// About how many windows are kept at this damping.
  static double most_kept(double damping);

 private:
  struct Record {
    double bytes() const { return places.size() * sizeof(Index) + values.size() * sizeof(double); }

    Window terms;
    /// For each position, which kWindow of the values are its own. The first are all 0.
    std::vector<Index> places;
    std::vector<double> values;
  };

  Reservation memory_;
  std::deque<Record> records_;
  int first_ = 0;
};

}  // namespace affinityprop
