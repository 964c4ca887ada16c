#pragma once

#include "affinityprop/problem.hpp"
#include "messages/pruned/kernels.hpp"

namespace affinityprop {

/// A ceiling on each column's availability that is seldom raised. A row may ignore every column
/// whose ceiling keeps it far from the row's top two, until told that one was raised. They are out
/// of use while so much moves that telling would cost more than looking.
class Ceilings {
 public:
  explicit Ceilings(const Problem& problem) : levels(problem.size()), problem_(problem) {}

  /// `unsure` is the share of the rows that had to look in the last iteration.
  void advance(const double* column_total, const ColumnTerms& terms, double unsure);

  std::vector<double> levels;
  double highest = 0, highest_raised = 0;
  bool in_use = false;
  /// Whether they were in use in the last iteration too, so that what the rows knew then still
  /// holds.
  bool hold = false;
  /// The columns whose ceilings rose while they hold, with those as offsets; or null.
  std::unique_ptr<Search> raised;

 private:
  const Problem& problem_;
  /// The iterations until they are tried again, and how many that was the last time.
  int wait_ = 0, last_wait_ = 0;
};

}  // namespace affinityprop
