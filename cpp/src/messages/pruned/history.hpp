#pragma once

// The past of M and of the surpluses, from which any shortfall can be replayed. An epoch is kept
// until damping has shrunk it below rounding, so memory is linear in n.

#include <deque>

#include "affinityprop/problem.hpp"
#include "messages/pruned/kernels.hpp"

namespace affinityprop {

class ColumnHistory {
 public:
  /// Without `keeps_past`, there is only the present epoch.
  ColumnHistory(const Problem& problem, bool keeps_past);

  /// Starts a step, in a new epoch if the last is full.
  void advance(const ColumnTerms& terms, double last_damping);

  /// Every column must be put on record in every step, with a surplus or not. Threads may do so for
  /// different ranges at once.
  void record(Index first, Index last, Indices with_surplus, const double* totals);

  const Epoch& present() const { return present_; }
  /// Whether this iteration is the epoch's last.
  bool ends_epoch() const { return present_.steps == kEpoch; }

  /// Epochs are numbered from 0. These are the first that is kept, and the present one.
  int first() const { return first_; }
  int number() const { return first_ + static_cast<int>(past_.size()); }
  const Epoch& past(int number) const { return past_[number - first_].epoch; }

  /// For each epoch from the first, what this iteration leaves of a bonus from when it began.
  const double* fades() const { return fades_.data(); }

 private:
  struct Past {
    double bytes() const {
      return places.size() * sizeof(Index) + surpluses.size() * sizeof(double);
    }

    Epoch epoch;
    std::vector<Index> places;
    std::vector<double> surpluses;
  };

  void keep_present();

  bool keeps_past_;
  Reservation memory_;
  Epoch present_ = {};
  std::vector<Index> places_;
  /// Touched only where a column has a surplus.
  std::unique_ptr<double[]> surpluses_;
  std::deque<Past> past_;
  int first_ = 0;
  std::vector<double> fades_;
};

/// A group's side of the past epochs.
class RowHistory {
 public:
  /// Comes at the end of every epoch. It keeps none in which M never fell below `ceiling`, a bound
  /// on `g s(i,k) + bonus(i,k)` for the entries that may be replayed.
  void keep(const MeanBest& mean_best, const ColumnHistory& columns, double ceiling = kInfinity);

  /// Brings a column's entries up to date from the start of epoch `since`.
  void replay(const MeanBest& mean_best, const ColumnHistory& columns, int since, Index column,
              const Lanes& similarity, Tracked& entries) const;

  std::size_t bytes() const { return bytes_; }

 private:
  struct Past {
    std::size_t bytes() const { return steps * sizeof(Lanes) + 2 * sizeof(Past); }

    std::unique_ptr<double[]> mean_best;
    int number, steps;
  };

  std::vector<Past> past_;
  std::size_t bytes_ = 0;
};

}  // namespace affinityprop
