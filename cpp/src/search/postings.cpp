#include "search/postings.hpp"

#include "similarity/shared.hpp"

namespace affinityprop {

using Entry = SparsePoints::Entry;

Postings::Postings(const SparsePoints::Table& table, Span<Point> points, Runtime& runtime)
    : manhattan_(table.distance.manhattan()),
      scale_(table.scale),
      unit_(manhattan_ ? scale_ : scale_ * scale_),
      points_(points.size()),
      memory_(runtime, "its index of the features", kSourceAdvice) {
  std::size_t count = 0;
  for (const Point& point : points) count += point.entries.size();
  const double bytes_per_thread = 8.0 * table.features + 12.0 * points_;
  memory_.add(count * sizeof(Posting) + 8.0 * table.features +
              runtime.threads() * bytes_per_thread);
  starts_.resize(table.features + std::size_t{2});
  for (const Point& point : points) {
    for (const Entry& entry : point.entries) ++starts_[entry.feature + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  postings_.resize(count);
  for (Index j = 0; j < static_cast<Index>(points.size()); ++j) {
    for (const Entry& entry : points[j].entries) {
      const auto value = static_cast<float>(entry.value * scale_);
      postings_[starts_[entry.feature + 1]++] = {j, entry.rest, value};
    }
  }
  runtime.parallel_ranges(table.features, 1024, [&](std::size_t first, std::size_t last) {
    for (std::size_t feature = first; feature < last; ++feature) {
      std::sort(postings_.begin() + starts_[feature], postings_.begin() + starts_[feature + 1],
                [](const Posting& a, const Posting& b) {
                  return a.rest > b.rest || (a.rest == b.rest && a.position < b.position);
                });
    }
  });
}

float Postings::least_rest(float rest, double depth) const {
  if (depth <= 0) return 0;
  // Cauchy and Schwarz bound a dot product; a Manhattan overlap is at most either norm.
  return static_cast<float>(
      std::min(manhattan_ ? (rest < depth ? 1e30 : depth) : depth / rest, 1e30));
}

double Postings::cost(const Point& row, double depth) const {
  double count = 0;
  for (const Entry& entry : row.entries) {
    const float least = least_rest(entry.rest, depth);
    const auto first = postings_.begin() + starts_[entry.feature];
    const auto last = postings_.begin() + starts_[entry.feature + 1];
    count += std::partition_point(first, last, [&](Posting p) { return p.rest >= least; }) - first;
  }
  return count;
}

Postings::Sums::Sums(const Postings& postings)
    : postings_(postings),
      dense_row_(postings.starts_.size()),
      sums_(postings.points_, kBlank),
      touched_(postings.points_ + 1) {}

void Postings::Sums::start(const Point& row) {
  const bool wipes = visited_ > sums_.size() / 8;
  if (wipes) std::fill(sums_.begin(), sums_.end(), kBlank);
  for (std::size_t j = 0; j < entries_.size(); ++j) {
    const Index feature = entries_[j].feature;
    dense_row_[feature] = 0;
    for (std::size_t at = postings_.starts_[feature]; !wipes && at < cursors_[j]; ++at) {
      sums_[postings_.postings_[at].position] = kBlank;
    }
  }
  touched_count_ = visited_ = 0;
  missing_ = 0;
  entries_ = row.entries;
  cursors_.clear();
  for (const Entry& entry : entries_) {
    dense_row_[entry.feature] = entry.value;
    cursors_.push_back(postings_.starts_[entry.feature]);
  }
}

template <bool manhattan, bool admits>
void Postings::Sums::add(std::size_t entry, float least_rest) {
  const Posting* const all = postings_.postings_.data();
  const Posting* const end = all + postings_.starts_[entries_[entry].feature + 1];
  const auto own = static_cast<float>(entries_[entry].value * postings_.scale_);
  float* const sums = sums_.data();
  Index* next_touched = touched_.data() + touched_count_;
  const Posting* posting = all + cursors_[entry];
  for (; posting != end && posting->rest >= least_rest; ++posting) {
    const Index position = posting->position;
    const float sum = sums[position], term = SparsePoints::term<manhattan>(own, posting->value);
    sums[position] = sum + (term + 0.0f);
    if constexpr (admits) {
      *next_touched = position;
      next_touched += is_blank(sum);
    }
  }
  touched_count_ = next_touched - touched_.data();
  visited_ += posting - all - cursors_[entry];
  cursors_[entry] = posting - all;
}

void Postings::Sums::deepen(double depth, bool admits) {
  missing_ = 0;
  for (std::size_t j = 0; j < entries_.size(); ++j) {
    const float least = postings_.least_rest(entries_[j].rest, depth);
    if (postings_.manhattan_) {
      add<true, true>(j, least);
    } else {
      admits ? add<false, true>(j, least) : add<false, false>(j, least);
    }
    if (cursors_[j] != postings_.starts_[entries_[j].feature + 1]) missing_ = depth;
  }
}

double Postings::Sums::exact_overlap(const Point& other) const {
  double sum = 0;
  for (const Entry& entry : other.entries) {
    const double own = dense_row_[entry.feature];
    sum += postings_.manhattan_ ? SparsePoints::term<true>(own, entry.value)
                                : SparsePoints::term<false>(own, entry.value);
  }
  return sum;
}

}  // namespace affinityprop
