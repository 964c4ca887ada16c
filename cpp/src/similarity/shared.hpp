#pragma once

// Steps that several sources have in common.

#include "affinityprop/similarity.hpp"
#include "base/common.hpp"
#include "similarity/kernels.hpp"

namespace affinityprop {

inline constexpr const char* kSourceAdvice = "Raise max_memory, or use fewer points or features.";

inline constexpr const char* kQuantileAdvice = "Raise max_memory, or give a preference.";

/// For each key, the lowest index with an equal key for which `same(earlier, later)` holds.
template <class Same>
std::vector<Index> first_equal(const std::vector<std::uint64_t>& keys, Same&& same) {
  std::size_t slots = 16;
  while (slots < 2 * keys.size()) slots *= 2;
  std::vector<Index> table(slots, -1), first(keys.size());
  for (Index i = 0; i < static_cast<Index>(keys.size()); ++i) {
    std::size_t slot = scramble(keys[i]) & (slots - 1);
    while (table[slot] >= 0 && !(keys[table[slot]] == keys[i] && same(table[slot], i))) {
      slot = (slot + 1) & (slots - 1);
    }
    if (table[slot] < 0) table[slot] = i;
    first[i] = table[slot];
  }
  return first;
}

/// Order-free digests of a point's row and column, in which its largest similarity stands for the
/// diagonal. Interchangeable points have equal ones; for others the odds are 2^-64 a pair.
struct Digests {
  explicit Digests(Index n) : rows(n), columns(n) {}

  /// 0 for a forbidden link, so that sparse and dense forms agree.
  static std::uint64_t term(Index other, double value) {
    if (value == -kInfinity) return 0;
    return scramble(scramble(bits_of(value)) + static_cast<std::uint64_t>(other));
  }

  /// A point without links gets a digest of its own: it is no copy of another such point.
  void add_diagonal(Index point, Index place, double largest) {
    const std::uint64_t own = largest == -kInfinity ? scramble(~place) : term(place, largest);
    rows[point] += own;
    columns[point] += own;
  }

  std::vector<Index> group() const {
    return first_equal(rows, [&](Index a, Index b) { return columns[a] == columns[b]; });
  }

  std::vector<std::uint64_t> rows, columns;
};

/// Runs `count(first_row, last_row, tally)` in parallel, and merges the tallies in order.
template <class Count>
Tally tally_rows(Index n, std::size_t grain, double low, double high, Runtime& runtime,
                 Count&& count) {
  std::vector<Tally> parts((n + grain - 1) / grain, Tally{low, high});
  Reservation memory(runtime, "the search for its preference", kQuantileAdvice);
  runtime.parallel_ranges(n, grain, [&](std::size_t first, std::size_t last) {
    Tally part{low, high};
    count(static_cast<Index>(first), static_cast<Index>(last), part);
    memory.add(static_cast<double>(part.inside.size() * sizeof(WeightedValue)));
    parts[first / grain] = std::move(part);
  });
  Tally whole{low, high};
  std::size_t inside = 0;
  for (const Tally& part : parts) inside += part.inside.size();
  memory.add(static_cast<double>(inside * sizeof(WeightedValue)));
  whole.inside.reserve(inside);
  for (Tally& part : parts) whole.merge(Tally(std::move(part)));
  return whole;
}

template <class T>
const RowKernels<T>& row_kernels(const T*) {
  return similarity_kernels().rows.of<T>();
}

/// Tallies a contiguous row, apart from its diagonal.
template <class T>
void tally_row(const T* row, Index diagonal, Span<double> weights, double row_weight,
               Tally& tally) {
  constexpr Index kPiece = 2048;
  Index found[kPiece + kFoundPadding];
  RowTally sums = {};
  const auto count = [&](Index first, Index last) {
    for (; first < last; first += std::min(kPiece, last - first)) {
      const Index inside =
          row_kernels(row).tally(row + first, std::min(kPiece, last - first),
                                 weights.data() + first, tally.low, tally.high, sums, found);
      for (Index j = 0; j < inside; ++j) {
        tally.place(row[first + found[j]], row_weight * weights[first + found[j]]);
      }
    }
  };
  count(0, diagonal);
  count(diagonal + 1, static_cast<Index>(weights.size()));
  tally.above += row_weight * sums.above;
  tally.at_high += row_weight * sums.at_high;
  tally.at_low += row_weight * sums.at_low;
  tally.total += row_weight * sums.finite;
}

/// The message for a similarity that is NaN or +inf.
inline std::invalid_argument bad_similarity(double value, std::int64_t row, std::int64_t column) {
  return std::invalid_argument(std::string("data has a similarity of ") +
                               (value > 0 ? "+inf" : "NaN") + " at row " + std::to_string(row) +
                               ", column " + std::to_string(column) +
                               "; use a finite value, or -inf to forbid the link");
}

/// Turns the entries of a matrix or a graph into similarities.
class EntryReader {
 public:
  explicit EntryReader(double distance_power) : power_(distance_power) {
    require(power_ >= 0 && power_ < kInfinity, "power must be positive and finite");
  }

  bool reads_distances() const { return power_ > 0; }

  /// NaN or +inf for an entry that `check` refuses.
  double operator()(double entry) const {
    if (power_ == 0) return entry;
    if (entry <= 0) return entry >= -1e-5 ? 0 : kInfinity;
    const double cost = power_ == 1 ? entry : power_ == 2 ? entry * entry : std::pow(entry, power_);
    return cost < kInfinity || entry == kInfinity ? 0 - cost : kInfinity;
  }

  void check(double entry, std::int64_t row, std::int64_t column) const {
    if ((*this)(entry) < kInfinity) return;
    if (power_ == 0) throw bad_similarity(entry, row, column);
    const char* const fault = entry < 0   ? "a negative distance"
                              : entry > 0 ? "a distance whose power overflows"
                                          : "a distance of NaN";
    throw std::invalid_argument(std::string("data has ") + fault + " at row " +
                                std::to_string(row) + ", column " + std::to_string(column) +
                                "; use 0 or more, or +inf to forbid the link");
  }

 private:
  double power_;
};

inline std::invalid_argument bad_coordinate(double value, std::int64_t row, std::int64_t column) {
  return std::invalid_argument(
      std::string("data contains ") + (value != value ? "NaN" : "infinity") + " at row " +
      std::to_string(row) + ", column " + std::to_string(column) + "; points must be finite");
}

inline void check_structure(const SparseView& matrix) {
  const auto& offsets = matrix.offsets;
  require(offsets.size() == static_cast<std::size_t>(checked_size(matrix.rows)) + 1 &&
              offsets[0] == 0 && std::is_sorted(offsets.begin(), offsets.end()) &&
              static_cast<std::size_t>(offsets[matrix.rows]) <=
                  std::min(matrix.indices.size(), matrix.values.size()),
          "data is a corrupt sparse matrix: its row offsets do not fit its entries");
  for (std::int64_t i = 0; i < matrix.rows; ++i) {
    Index previous = -1;
    for (Index k : matrix.indices.slice(offsets[i], offsets[i + 1] - offsets[i])) {
      require(k > previous && k < matrix.columns,
              "data is a corrupt sparse matrix: a column index is out of range or out of order");
      previous = k;
    }
  }
}

inline void require_square(std::int64_t rows, std::int64_t columns) {
  if (rows == columns) return;
  throw std::invalid_argument(
      "data is not square. The matrix of similarities must be a square "
      "array, but its shape is (" +
      std::to_string(rows) + ", " + std::to_string(columns) + ")");
}

}  // namespace affinityprop
