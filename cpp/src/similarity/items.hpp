#pragma once

// A source over items that are sequences of integers, such as sets and strings.

#include "similarity/blocks.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {

/// Sequences laid end to end. Equal items have equal sequences.
template <class T>
struct Sequences {
  std::vector<std::int64_t> offsets = {0};
  std::vector<T> values;

  std::size_t size() const { return offsets.size() - 1; }
  Span<T> operator[](Index i) const {
    return {values.data() + offsets[i], static_cast<std::size_t>(offsets[i + 1] - offsets[i])};
  }
};

/// `Store` has such `sequences`; `negative_distances(rows, columns, out)`, which is symmetric and 0
/// between equal items; and whether each distance `is_at_most_one()`.
template <class Store>
class Items final : public Similarity {
 public:
  Items(std::shared_ptr<const Store> store, std::vector<Index> places, double power)
      : Similarity(places.size()),
        store_(std::move(store)),
        places_(std::move(places)),
        power_(power) {
    require(power > 0 && power < kInfinity, "power must be positive and finite");
    if (store_->is_at_most_one()) traits_.least = -1;
  }

  void block(Indices rows, Indices columns, double* out) const override {
    store_->negative_distances(take(places_, rows), take(places_, columns), out);
    if (power_ == 1) return;
    for (double* const end = out + rows.size() * columns.size(); out != end; ++out) {
      *out = 0 - (power_ == 2 ? *out * *out : std::pow(-*out, power_));
    }
  }

  SimilarityPtr select(Indices points) const override {
    return std::make_shared<Items>(store_, take(places_, points), power_);
  }

  Copies copies(Runtime&) const override {
    const auto item = [&](Index i) { return store_->sequences[places_[i]]; };
    std::vector<std::uint64_t> keys(size());
    for (Index i = 0; i < size(); ++i) {
      for (const auto value : item(i)) keys[i] = scramble(keys[i] + value);
    }
    const auto same = [&](Index a, Index b) {
      return std::equal(item(a).begin(), item(a).end(), item(b).begin(), item(b).end());
    };
    return {first_equal(keys, same), std::vector<double>(size())};
  }

  Tally tally(Span<double> weights, double low, double high, Runtime& runtime) const override {
    return tally_blocks(*this, true, weights, low, high, runtime);
  }

 private:
  std::shared_ptr<const Store> store_;
  std::vector<Index> places_;
  double power_;
};

template <class Store>
SimilarityPtr from_items(Store store, double power) {
  std::vector<Index> everyone = index_range(0, checked_size(store.sequences.size()));
  return std::make_shared<Items<Store>>(std::make_shared<const Store>(std::move(store)),
                                        std::move(everyone), power);
}

}  // namespace affinityprop
