#include "search/ranked_columns.hpp"

#include "base/common.hpp"
#include "search/sort.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kSegment = 2048;

}  // namespace

double offset_bar(const Query& query) {
  if (query.known_above == -kInfinity || query.floor == kInfinity) return kInfinity;
  const double rounding = 0x1p-50 * (std::abs(query.floor) + std::abs(query.known_above));
  return query.floor - query.known_above - rounding;
}

void RankedColumns::set_offsets(const double* offsets) {
  offsets_ = offsets;
  ranked_.resize(columns_.size());
  ranked_offsets_.resize(columns_.size());
  runtime_.parallel_ranges(columns_.size(), kSegment, [&](std::size_t first, std::size_t last) {
    std::vector<Hit> segment(last - first);
    for (std::size_t j = first; j < last; ++j) {
      segment[j - first] = {columns_[j], offsets[columns_[j]]};
    }
    sort_falling(segment);
    for (std::size_t j = first; j < last; ++j) {
      ranked_[j] = segment[j - first].column;
      ranked_offsets_[j] = segment[j - first].similarity;
    }
  });
}

std::size_t RankedColumns::count_in_segment(std::size_t first, double bar) const {
  const auto segment = Span<double>(ranked_offsets_).slice(first, kSegment);
  return std::lower_bound(segment.begin(), segment.end(), bar, std::greater<>()) - segment.begin();
}

std::size_t RankedColumns::count_above(double bar) const {
  if (!offsets_) return bar < 0 ? columns_.size() : 0;
  std::size_t count = 0;
  for (std::size_t first = 0; first < ranked_.size(); first += kSegment) {
    count += count_in_segment(first, bar);
  }
  return count;
}

Indices RankedColumns::above(double bar, std::vector<Index>& storage) const {
  if (!offsets_) return all().slice(0, count_above(bar));
  storage.clear();
  for (std::size_t first = 0; first < ranked_.size(); first += kSegment) {
    const auto start = ranked_.begin() + first;
    storage.insert(storage.end(), start, start + count_in_segment(first, bar));
  }
  return storage;
}

std::vector<Index> RankedColumns::highest(std::size_t count) const {
  std::vector<Index> columns;
  for (std::size_t first = 0; first < ranked_.size(); first += kSegment) {
    const Indices head = Indices(ranked_).slice(first, count);
    columns.insert(columns.end(), head.begin(), head.end());
  }
  std::stable_sort(columns.begin(), columns.end(),
                   [&](Index a, Index b) { return offsets_[a] > offsets_[b]; });
  columns.resize(std::min(count, columns.size()));
  return columns;
}

std::vector<Index> RankedColumns::sample(int stride, std::size_t run) const {
  if (stride == 1) return columns_;
  std::vector<Index> sampled;
  for (std::size_t j = 0; j < columns_.size() / (stride * run); ++j) {
    const auto first = columns_.begin() + run * (j * stride + ((scramble(j) >> 32) * stride >> 32));
    sampled.insert(sampled.end(), first, first + run);
  }
  return sampled;
}

std::vector<Index> order_by_bar(Span<Query> queries) {
  std::vector<Hit> keyed(queries.size());
  for (std::size_t j = 0; j < queries.size(); ++j) keyed[j] = {Index(j), -offset_bar(queries[j])};
  sort_falling(keyed);
  std::vector<Index> order(queries.size());
  for (std::size_t j = 0; j < order.size(); ++j) order[j] = keyed[j].column;
  return order;
}

}  // namespace affinityprop
