#pragma once

#include "affinityprop/problem.hpp"
#include "messages/group_data.hpp"

namespace affinityprop {

/// A ceiling on each column's availability that is seldom raised. In a calm iteration a row may
/// ignore every column whose ceiling keeps it far from the row's top two, until told that one was
/// raised. In a stormy one so many ceilings move that telling would cost more than looking.
class Ceilings {
 public:
  explicit Ceilings(const Problem& problem) : levels(problem.size()), problem_(problem) {}

  /// `unsure` is the share of the rows that had to look in the last iteration.
  void advance(const double* column_total, const ColumnTerms& terms, double unsure);

  std::vector<double> levels;
  double highest = 0, highest_raised = 0;
  bool calm = false;
  /// Whether the last iteration was calm too, so that what the rows knew then still holds.
  bool hold = false;
  /// The columns whose ceilings rose while they hold, with those as offsets; or null.
  std::unique_ptr<Search> raised;

 private:
  const Problem& problem_;
  /// The iterations until calm is tried again, and how many that was the last time.
  int wait_ = 0, last_wait_ = 0;
};

}  // namespace affinityprop
