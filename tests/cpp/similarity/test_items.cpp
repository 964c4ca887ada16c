#include <algorithm>
#include <bitset>
#include <random>

#include "affinityprop/edge_list.hpp"
#include "affinityprop/sets.hpp"
#include "affinityprop/strings.hpp"
#include "inputs.hpp"

namespace {

/// Asks for a square block, a thin one and a flat one, of the points in reverse.
template <class Expected>
void check_blocks(const Similarity& source, Expected&& expected) {
  const Index n = source.size();
  std::vector<Index> reversed = first_indices(n);
  std::reverse(reversed.begin(), reversed.end());
  const SimilarityPtr selected = source.select(reversed);
  for (const auto& [height, width] : {std::pair(n, n), std::pair(n, 3), std::pair(1, n)}) {
    std::vector<double> found(height * width);
    selected->block(first_indices(height), first_indices(width), found.data());
    for (Index j = 0; j < height * width; ++j) {
      CHECK(found[j] == expected(reversed[j / width], reversed[j % width]));
    }
  }
}

}  // namespace

TEST(sets_have_jaccards_distance_as_bits_and_as_lists) {
  std::mt19937_64 random(0);
  std::vector<std::bitset<64>> sets(21);
  for (std::size_t i = 1; i < sets.size(); ++i) sets[i] = random();
  Runtime runtime;
  for (Index spacing : {1, 100000}) {
    SparseRows rows = {{0}, {}, {}};
    for (const auto& set : sets) {
      for (Index k = 0; k < 64; ++k) {
        rows.indices.push_back(k * spacing);
        rows.values.push_back(set[k]);
      }
      rows.offsets.push_back(rows.indices.size());
    }
    const auto source =
        from_sets({21, 64 * spacing, rows.offsets, rows.indices, rows.values}, runtime);
    check_blocks(*source, [&](Index i, Index k) {
      return -((sets[i] ^ sets[k]).count() / std::max<double>(1, (sets[i] | sets[k]).count()));
    });
  }
}

TEST(a_prefix_is_as_many_edits_away_as_it_is_shorter) {
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::uint32_t> code_points;
  for (int length = 0; length < 140; ++length) {
    for (int at = 0; at < length; ++at) code_points.push_back(0x10ffff - at * at % 7);
    offsets.push_back(code_points.size());
  }
  Runtime runtime;
  check_blocks(*from_strings(offsets, code_points, runtime, 2),
               [](Index i, Index k) { return -(i - k) * (i - k); });
  code_points[0] = 0x110000;
  CHECK(fails_with("out of range", [&] { from_strings(offsets, code_points, runtime); }));
}

TEST(a_pair_links_both_ways_and_keeps_its_best_value) {
  const std::vector<Index> rows = {2, 0, 2}, columns = {0, 2, 2};
  const std::vector<double> values = {-3, -1, 5};
  Runtime runtime;
  const SparseRows graph = graph_of_pairs(rows, columns, values, 3, false, runtime);
  CHECK(graph.offsets == std::vector<std::int64_t>{0, 1, 1, 3});
  CHECK(graph.indices == std::vector<Index>{2, 0, 2});
  CHECK(graph.values == std::vector<double>{-1, -1, 5});
  CHECK(
      fails_with("out of range", [&] { graph_of_pairs(rows, columns, values, 2, true, runtime); }));
}
