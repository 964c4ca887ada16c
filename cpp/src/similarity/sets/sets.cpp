// Distances among sets follow from their sizes and the members that they share. Those are counted
// on packed bits, or where few bits would be set, through an index of a block's members.

#include "affinityprop/sets.hpp"

#include "base/platform.hpp"
#include "similarity/items.hpp"
#include "similarity/sets/kernels.hpp"

namespace affinityprop {
namespace {

constexpr const char* kPurpose = "its copy of the sets";

struct Bits {
  Sequences<std::uint64_t> sequences;
  std::size_t words;

  Bits(Index n, std::int64_t bits, Runtime& runtime)
      : words((bits + 64 * kWordsAtOnce - 1) / (64 * kWordsAtOnce) * kWordsAtOnce) {
    runtime.require_room(8.0 * n * (words + 2), kPurpose, kSourceAdvice);
    sequences.values.resize(n * words);
    for (Index i = 1; i <= n; ++i) sequences.offsets.push_back(i * words);
  }

  std::uint64_t* row(Index i) { return sequences.values.data() + i * words; }

  double size_of(Index i) const {
    double size = 0;
    for (std::uint64_t word : sequences[i]) size += count_bits(word);
    return size;
  }

  void count_shared(Indices rows, Indices columns, double* out) const {
    // The rows go into the lanes, unless they are too few to fill them.
    const bool group_rows = rows.size() >= std::min<std::size_t>(kGroupRows, columns.size());
    const Indices grouped = group_rows ? rows : columns, others = group_rows ? columns : rows;
    const std::size_t lane_stride = group_rows ? columns.size() : 1;
    const std::size_t other_stride = group_rows ? 1 : columns.size();
    std::vector<const std::uint64_t*> starts(others.size());
    for (std::size_t j = 0; j < others.size(); ++j) starts[j] = sequences[others[j]].data();
    std::vector<Lanes> shared(others.size());
    std::vector<WordLanes> group(words);
    for (std::size_t first = 0; first < grouped.size(); first += kGroupRows) {
      const Indices part = grouped.slice(first, kGroupRows);
      for (std::size_t lane = 0; lane < part.size(); ++lane) {
        const std::uint64_t* const bits = sequences[part[lane]].data();
        for (std::size_t at = 0; at < words; ++at) group[at].lane[lane] = bits[at];
      }
      set_kernels().count_shared(group.data(), starts.data(), others.size(), words, shared.data());
      for (std::size_t lane = 0; lane < part.size(); ++lane) {
        double* const line = out + (first + lane) * lane_stride;
        for (std::size_t j = 0; j < others.size(); ++j)
          line[j * other_stride] = shared[j].lane[lane];
      }
    }
  }
};

struct Members {
  Sequences<Index> sequences;

  double size_of(Index i) const { return static_cast<double>(sequences[i].size()); }

  void count_shared(Indices rows, Indices columns, double* out) const {
    std::fill_n(out, rows.size() * columns.size(), 0);
    struct Entry {
      Index member, column;
    };
    std::size_t total = 0, buckets = 2;
    for (Index k : columns) total += sequences[k].size();
    while (buckets < 2 * total) buckets *= 2;
    const auto bucket = [&](Index member) {
      return (member * std::uint64_t{0x9e3779b97f4a7c15} >> 32) & (buckets - 1);
    };
    // A counting sort of the columns' members by bucket.
    std::vector<std::size_t> starts(buckets + 1);
    for (Index k : columns) {
      for (Index member : sequences[k]) ++starts[bucket(member)];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<Entry> entries(total);
    for (std::size_t k = 0; k < columns.size(); ++k) {
      for (Index member : sequences[columns[k]]) {
        entries[--starts[bucket(member)]] = {member, static_cast<Index>(k)};
      }
    }
    for (std::size_t j = 0; j < rows.size(); ++j, out += columns.size()) {
      for (Index member : sequences[rows[j]]) {
        for (std::size_t at = starts[bucket(member)]; at < starts[bucket(member) + 1]; ++at) {
          out[entries[at].column] += entries[at].member == member;
        }
      }
    }
  }
};

template <class Storage>
class Sets : public Storage {
 public:
  Sets(Storage storage, double divisor) : Storage(std::move(storage)), divisor_(divisor) {
    require(divisor >= 0 && divisor < kInfinity, "divisor must be 0 or more, and finite");
    for (std::size_t i = 0; i < this->sequences.size(); ++i) {
      sizes_.push_back(this->size_of(static_cast<Index>(i)));
    }
  }

  bool is_at_most_one() const { return divisor_ == 0; }

  void negative_distances(Indices rows, Indices columns, double* out) const {
    this->count_shared(rows, columns, out);
    const std::vector<double> sizes = take(sizes_, columns);
    for (std::size_t j = 0; j < rows.size(); ++j, out += columns.size()) {
      set_kernels().to_negative_distances(out, sizes.data(), sizes.size(), sizes_[rows[j]],
                                          divisor_);
    }
  }

 private:
  double divisor_;
  std::vector<double> sizes_;
};

template <class Storage>
SimilarityPtr from_storage(Storage storage, SetDistance distance) {
  return from_items(Sets<Storage>(std::move(storage), distance.divisor), distance.power);
}

template <class Visit>
void for_members(const SparseView& sets, Index i, Visit&& visit) {
  for (std::int64_t at = sets.offsets[i]; at < sets.offsets[i + 1]; ++at) {
    if (!std::isfinite(sets.values[at])) throw bad_coordinate(sets.values[at], i, sets.indices[at]);
    if (sets.values[at] != 0) visit(sets.indices[at]);
  }
}

}  // namespace

SimilarityPtr from_bits(MatrixView<std::uint8_t> bits, Runtime& runtime, SetDistance distance) {
  const Index n = checked_size(bits.rows);
  require(bits.data != nullptr && bits.columns > 0, "data is empty: its rows have no bits");
  Bits packed(n, 8 * bits.columns, runtime);
  for (Index i = 0; i < n; ++i) {
    auto* const bytes = reinterpret_cast<unsigned char*>(packed.row(i));
    for (std::int64_t at = 0; at < bits.columns; ++at) {
      bytes[at] = bits.data[i * bits.row_stride + at * bits.column_stride];
    }
  }
  return from_storage(std::move(packed), distance);
}

SimilarityPtr from_sets(SparseView sets, Runtime& runtime, SetDistance distance) {
  check_structure(sets);
  require(sets.columns > 0, "data is empty: its rows have no columns");
  const Index n = checked_size(sets.rows);
  const auto entries = static_cast<double>(sets.offsets[n]);
  // Bits are faster while there are at most two words for each member.
  if (sets.columns <= 64 * (2 * entries / n + kWordsAtOnce)) {
    Bits packed(n, sets.columns, runtime);
    for (Index i = 0; i < n; ++i) {
      for_members(sets, i, [&](Index k) { packed.row(i)[k / 64] |= std::uint64_t{1} << k % 64; });
    }
    return from_storage(std::move(packed), distance);
  }
  runtime.require_room(4 * entries + 16.0 * n, kPurpose, kSourceAdvice);
  Members members;
  std::vector<Index>& values = members.sequences.values;
  values.reserve(sets.offsets[n]);
  for (Index i = 0; i < n; ++i) {
    for_members(sets, i, [&](Index k) { values.push_back(k); });
    members.sequences.offsets.push_back(values.size());
  }
  return from_storage(std::move(members), distance);
}

}  // namespace affinityprop
