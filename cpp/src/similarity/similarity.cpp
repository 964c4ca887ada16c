// What any source can do through block() alone.

#include "similarity/blocks.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {

void Tally::merge(const Tally& other) {
  total += other.total;
  above += other.above;
  at_high += other.at_high;
  at_low += other.at_low;
  inside.insert(inside.end(), other.inside.begin(), other.inside.end());
}

Tally tally_blocks(const Similarity& similarity, bool symmetric, Span<double> weights, double low,
                   double high, Runtime& runtime) {
  const Index n = similarity.size();
  const std::vector<Index> points = index_range(0, n);
  const auto count = [&](Index first, Index last, Tally& tally) {
    const Indices rows = Indices(points).slice(first, last - first);
    const auto add = [&](Indices columns, double times) {
      const auto visit = [&](std::size_t j, Indices piece, const double* values) {
        const Index place = rows[j] - piece[0];
        const Index diagonal = place >= 0 && place < static_cast<Index>(piece.size()) ? place : -1;
        tally_row(values, diagonal, weights.slice(piece[0], piece.size()), times * weights[rows[j]],
                  tally);
      };
      for_each_piece(similarity, rows, columns, runtime, visit);
    };
    add(symmetric ? rows : points, 1);
    if (symmetric) add(Indices(points).slice(last, n), 2);
  };
  return tally_rows(n, kBlockRows, low, high, runtime, count);
}

void Similarity::diagonal_blocks(Indices rows, Indices columns, std::size_t side,
                                 double* out) const {
  for (std::size_t first = 0; first < rows.size(); first += side) {
    block(rows.slice(first, side), columns.slice(first, side), out + first * side);
  }
}

std::vector<double> Similarity::diagonal(Runtime& runtime) const {
  // A call to the user's function costs as much as many pairs do.
  const std::size_t side = traits().repeatable ? 1 : 32;
  const std::vector<Index> points = index_range(0, size());
  std::vector<double> values(size());
  runtime.parallel_ranges(size(), 4096, [&](std::size_t first, std::size_t last) {
    const Indices part = Indices(points).slice(first, last - first);
    std::vector<double> squares(part.size() * side);
    diagonal_blocks(part, part, side, squares.data());
    for (std::size_t j = 0; j < part.size(); ++j) {
      const std::size_t start = j - j % side, width = part.slice(start, side).size();
      values[first + j] = squares[start * side + (j - start) * (width + 1)];
    }
  });
  return values;
}

Copies Similarity::copies(Runtime& runtime) const {
  return {index_range(0, size()), diagonal(runtime)};
}

Tally Similarity::tally(Span<double> weights, double low, double high, Runtime& runtime) const {
  return tally_blocks(*this, /*symmetric=*/false, weights, low, high, runtime);
}

void Similarity::column_sums(Indices members, Span<double> weights, Span<double> bonus, double* out,
                             Runtime& runtime) const {
  constexpr std::size_t kSide = 256;
  std::vector<Index> positions, columns;
  for (std::size_t j = 0; j < members.size(); ++j) {
    out[j] = bonus[j] == -kInfinity ? -kInfinity : 0;
    if (out[j] < 0) continue;
    positions.push_back(static_cast<Index>(j));
    columns.push_back(members[j]);
  }
  runtime.parallel_ranges(columns.size(), kSide, [&](std::size_t first, std::size_t last) {
    const Indices part = Indices(columns).slice(first, last - first);
    std::vector<double> values(std::min(kSide, members.size()) * part.size()), sums(part.size());
    for (std::size_t start = 0; start < members.size(); start += kSide) {
      runtime.checkpoint();
      const Indices rows = members.slice(start, kSide);
      block(rows, part, values.data());
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const double weight = weights[rows[i]], *row = values.data() + i * part.size();
        for (std::size_t k = 0; k < part.size(); ++k) {
          sums[k] += rows[i] == part[k] ? 0 : weight * row[k];
        }
      }
    }
    for (std::size_t k = 0; k < part.size(); ++k) out[positions[first + k]] = sums[k];
  });
}

}  // namespace affinityprop
