// What any source can do through block() alone.

#include "search/scan_search.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {

void Tally::merge(const Tally& other) {
  total += other.total;
  above += other.above;
  at_high += other.at_high;
  at_low += other.at_low;
  inside.insert(inside.end(), other.inside.begin(), other.inside.end());
}

void Similarity::tiles(Indices rows, Indices columns, std::size_t side, double* out) const {
  for (std::size_t first = 0; first < rows.size(); first += side) {
    block(rows.slice(first, side), columns.slice(first, side), out + first * side);
  }
}

std::unique_ptr<Search> Similarity::search(Indices columns, Runtime& runtime) const {
  return std::make_unique<ScanSearch>(*this, columns, runtime);
}

std::vector<Index> Similarity::locality_order(Runtime&) const { return index_range(0, size()); }

std::vector<double> Similarity::diagonal(Runtime& runtime) const {
  std::vector<double> values(size());
  const std::size_t side = traits().stored ? 1 : 32;
  runtime.parallel_ranges(size(), 1024, [&](std::size_t first, std::size_t last) {
    const std::vector<Index> points = index_range(first, last);
    std::vector<double> square(side * side);
    for (std::size_t start = 0; start < points.size(); start += side) {
      const Indices part = Indices(points).slice(start, side);
      block(part, part, square.data());
      for (std::size_t j = 0; j < part.size(); ++j) values[part[j]] = square[j * (part.size() + 1)];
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
