#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "affinityprop/problem.hpp"

namespace affinityprop {

/// For each row, its most similar candidates. Lists start empty and grow on demand. They serve
/// every problem that differs from the first only in its finite preferences.
class Neighbors {
 public:
  struct List {
    /// Sorted by falling similarity; the row itself is never listed.
    std::vector<Index> columns;
    /// Multiplied by the row's weight.
    std::vector<double> similarities;
    /// Exactly the candidates more similar than this are listed: -inf once all are.
    double threshold = kInfinity;
  };

  /// Asks that a row list every candidate more similar than `floor`.
  struct Request {
    Index row;
    double floor;
  };

  /// `first_length` is about how long a list starts; 0 chooses.
  explicit Neighbors(Problem problem, int first_length = 0);

  const List& operator[](Index row) const { return lists_[row]; }

  /// Lengthens each list, to its floor at least and by a margin that makes growth rare. Entries are
  /// only appended. Threads may grow different rows at once, and batches are far cheaper than
  /// single rows.
  void grow(Span<Request> requests);

  /// Starts every list that has not been started, on all threads. Where similarities are dear and
  /// symmetric, that costs about half of what growing them in batches does.
  void start_all();

  /// Answers queries with unlisted columns only. What each query knows is its row's threshold.
  void unlisted(const Search& search, Span<Query> queries, const HitSink& sink) const;

  /// Whether these lists are valid for `problem`.
  bool serves(const Problem& problem) const;

  std::int64_t bytes() const { return memory_.bytes(); }

 private:
  const Search& search();
  std::vector<Query> queries_for(Span<Request> requests);
  void append(const Query& query, std::vector<Hit>& hits);

  Problem problem_;
  int first_length_;
  std::mutex search_mutex_;
  std::unique_ptr<Search> search_;
  std::vector<List> lists_;
  Reservation memory_;
};

}  // namespace affinityprop
