#include "search/sort.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kFewEnoughToInsert = 12;

void insertion_sort(std::vector<Hit>& hits) {
  for (std::size_t j = 1; j < hits.size(); ++j) {
    if (hits[j].similarity <= hits[j - 1].similarity) continue;
    const Hit hit = hits[j];
    std::size_t place = j;
    for (; place > 0 && hits[place - 1].similarity < hit.similarity; --place) {
      hits[place] = hits[place - 1];
    }
    hits[place] = hit;
  }
}

}  // namespace

void sort_falling(std::vector<Hit>& hits) {
  const std::size_t count = hits.size();
  if (count <= kFewEnoughToInsert) return insertion_sort(hits);
  double top = -kInfinity, bottom = kInfinity;
  for (const Hit& hit : hits) {
    top = std::max(top, hit.similarity);
    bottom = std::min(bottom, hit.similarity);
  }
  if (top == bottom) return;
  const auto falling = [](const Hit& a, const Hit& b) { return a.similarity > b.similarity; };
  const std::size_t buckets = 2 * count;
  const double scale = static_cast<double>(buckets - 1) / (top - bottom);
  if (!std::isnormal(scale)) return std::sort(hits.begin(), hits.end(), falling);

  // Equal-width buckets leave the values nearly in order, with few mispredicted branches.
  std::vector<std::uint32_t> ends(buckets + 1);
  const std::vector<Hit> copy = hits;
  const auto bucket = [=](const Hit& hit) {
    return static_cast<std::int64_t>((top - hit.similarity) * scale);
  };
  for (const Hit& hit : hits) ++ends[bucket(hit) + 1];
  std::uint32_t fullest = 0, total = 0;
  for (std::size_t b = 1; b <= buckets; ++b) {
    fullest = std::max(fullest, ends[b]);
    ends[b] = total += ends[b];
  }
  for (const Hit& hit : copy) hits[ends[bucket(hit)]++] = hit;
  if (fullest > kFewEnoughToInsert) {
    const auto unequal = [](const Hit& a, const Hit& b) { return a.similarity != b.similarity; };
    for (std::size_t b = 0, start = 0; b < buckets; start = ends[b++]) {
      if (ends[b] - start <= kFewEnoughToInsert) continue;
      const auto first = hits.begin() + start, last = hits.begin() + ends[b];
      if (std::adjacent_find(first, last, unequal) != last) std::sort(first, last, falling);
    }
  }
  insertion_sort(hits);
}

}  // namespace affinityprop
