// Sorts a list of edges into rows. Links go first to bands of rows that fit the cache, since
// writing each straight to its row would miss the cache every time.

#include "affinityprop/edge_list.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "base/common.hpp"

namespace affinityprop {
namespace {

constexpr int kBandBits = 10, kDigitBits = 11;

struct Link {
  /// The row above the column, so that keys sort as a matrix is stored.
  std::uint64_t key;
  double value;
};

int bits_for(Index size) {
  int bits = 0;
  while (std::int64_t{1} << bits < size) ++bits;
  return bits;
}

/// Sorts by the lowest `bits` of the key, and keeps the best link of each. Returns their number.
std::size_t sort_and_merge(Link* links, std::size_t count, int bits, std::vector<Link>& spare) {
  if (count == 0) return 0;
  spare.resize(std::max(spare.size(), count));
  Link *from = links, *to = spare.data();
  if (count < 256) {
    std::sort(from, from + count, [](const Link& a, const Link& b) { return a.key < b.key; });
  } else {
    for (int shift = 0; shift < bits; shift += kDigitBits, std::swap(from, to)) {
      const auto digit = [&](const Link& link) {
        return link.key >> shift & ((1 << kDigitBits) - 1);
      };
      std::vector<std::size_t> starts((1 << kDigitBits) + 1);
      for (std::size_t j = 0; j < count; ++j) ++starts[digit(from[j]) + 1];
      std::partial_sum(starts.begin(), starts.end(), starts.begin());
      for (std::size_t j = 0; j < count; ++j) to[starts[digit(from[j])]++] = from[j];
    }
  }
  std::size_t kept = 0;
  for (std::size_t j = 0; j < count; ++j) {
    if (kept && links[kept - 1].key == from[j].key) {
      links[kept - 1].value = std::max(links[kept - 1].value, from[j].value);
    } else {
      links[kept++] = from[j];
    }
  }
  return kept;
}

}  // namespace

SparseRows graph_of_pairs(Indices rows, Indices columns, Span<double> values, Index size,
                          bool directed, Runtime& runtime) {
  require(rows.size() == values.size() && columns.size() == values.size(),
          "each pair needs a row, a column and a value");
  for (Indices ends : {rows, columns}) {
    require_points(ends, checked_size(size), "a pair's point is out of range");
  }
  const int column_bits = bits_for(size), band_shift = std::max(0, column_bits - kBandBits);
  const std::size_t bands = ((size - 1) >> band_shift) + 1, parts = runtime.threads();
  const auto for_links = [&](std::size_t part, auto&& visit) {
    for (std::size_t j = part * rows.size() / parts; j < (part + 1) * rows.size() / parts; ++j) {
      visit(rows[j], columns[j], values[j]);
      if (!directed) visit(columns[j], rows[j], values[j]);
    }
  };

  // For each part of the list and each band: how many links, and then where the next one goes.
  std::vector<std::vector<std::size_t>> next(parts, std::vector<std::size_t>(bands));
  runtime.parallel_for(parts, [&](std::size_t part, int) {
    for_links(part, [&](Index row, Index, double) { ++next[part][row >> band_shift]; });
  });
  std::vector<std::size_t> starts(bands + 1);
  for (std::size_t band = 0, total = 0; band < bands; starts[++band] = total) {
    for (std::vector<std::size_t>& counts : next) total += std::exchange(counts[band], total);
  }
  runtime.require_room((sizeof(Link) + 12.0) * starts.back(), "the graph of these pairs", "");
  const std::unique_ptr<Link[]> links(new Link[starts.back()]);
  runtime.parallel_for(parts, [&](std::size_t part, int) {
    for_links(part, [&](Index row, Index column, double value) {
      // Adding zero turns -0 into 0, so that the order of repeats cannot matter.
      links[next[part][row >> band_shift]++] = {
          static_cast<std::uint64_t>(row) << column_bits | column, value + 0.0};
    });
  });

  std::vector<std::size_t> kept(bands + 1);
  std::vector<std::vector<Link>> spares(runtime.threads());
  runtime.parallel_for(bands, [&](std::size_t band, int thread) {
    kept[band + 1] = sort_and_merge(links.get() + starts[band], starts[band + 1] - starts[band],
                                    column_bits + band_shift, spares[thread]);
  });
  std::partial_sum(kept.begin(), kept.end(), kept.begin());

  SparseRows graph = {std::vector<std::int64_t>(size + 1), std::vector<Index>(kept.back()),
                      std::vector<double>(kept.back())};
  runtime.parallel_for(bands, [&](std::size_t band, int) {
    const Link* link = links.get() + starts[band];
    for (std::size_t at = kept[band]; at < kept[band + 1]; ++at, ++link) {
      ++graph.offsets[(link->key >> column_bits) + 1];
      graph.indices[at] = static_cast<Index>(link->key & ((std::uint64_t{1} << column_bits) - 1));
      graph.values[at] = link->value;
    }
  });
  std::partial_sum(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin());
  return graph;
}

}  // namespace affinityprop
