#pragma once

#include "affinityprop/problem.hpp"
#include "messages/pruned/kernels.hpp"

namespace affinityprop {

/// A ceiling on each column's availability that is seldom raised. A row may ignore every column
/// whose ceiling keeps it far from the row's top two, until told that one was raised.
class Ceilings {
 public:
  explicit Ceilings(const Problem& problem) : levels(problem.size()), problem_(problem) {}

  void advance(const double* column_total, const ColumnTerms& terms);

  /// The columns whose ceilings have just risen, with those as offsets; or null.
  std::unique_ptr<Search> search_raised() const;

  std::vector<double> levels;
  std::vector<Index> raised;
  double highest = 0, highest_raised = 0;
  /// Not while so many rise that telling the rows would cost more than their looking.
  bool are_usable = false;

 private:
  const Problem& problem_;
};

/// Whether a block's rows use the ceilings. It depends on no other block.
struct CeilingUse {
  /// Comes before each iteration.
  void advance(bool are_usable, std::size_t rows);

  bool now = false;
  /// Whether they did in the last iteration too, so that their shortlists still hold.
  bool still = false;
  /// How many rows had to look beyond their tracked entries in the last iteration.
  Index looks = 0;
  /// The iterations until the next try, and how many that was the last time.
  int wait = 0, last_wait = 0;
};

}  // namespace affinityprop
