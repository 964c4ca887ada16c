#include "affinityprop/quantile.hpp"

#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

/// Pairs are sampled in square blocks of this side, for so many rows at a time.
constexpr std::size_t kSide = 16, kRowsAtOnce = 256;

/// The smallest value whose weight, with that of all below it, passes `position` (or reaches it, if
/// `reach`). Reorders the values; past their total it gives the largest.
double select_weighted(std::vector<WeightedValue>& values, double position, bool reach = false) {
  WeightedValue *first = values.data(), *last = first + values.size();
  // Branch-free, as the comparisons are coin flips.
  const auto move_to_front = [](WeightedValue* from, WeightedValue* to, double& weight,
                                auto wanted) {
    WeightedValue* end = from;
    for (; from != to; ++from) {
      const WeightedValue item = *from;
      const bool keep = wanted(item.value);
      *from = *end;
      *end = item;
      end += keep;
      weight += item.weight * keep;
    }
    return end;
  };
  const auto covers = [&](double weight) { return reach ? weight >= position : weight > position; };
  for (std::uint64_t round = 0;; ++round) {
    const double pivot = first[scramble(round) % (last - first)].value;
    double weight = 0;
    WeightedValue* end = move_to_front(first, last, weight, [=](double x) { return x < pivot; });
    if (end != first && covers(weight)) {
      last = end;
      continue;
    }
    end = move_to_front(end, last, weight, [=](double x) { return x == pivot; });
    if (end == last || covers(weight)) return pivot;
    position -= weight;
    first = end;
  }
}

/// Draws points for a sample of pairs: half by weight, so that the sample has the pairs that decide
/// the quantile, and half alike, so that it shows how many pairs a bracket holds.
class Lottery {
 public:
  explicit Lottery(Span<double> weights) : shares_(weights.size(), 1), even_(all_equal(weights)) {
    if (even_) return;
    // A point that outweighs all others would mostly be paired with itself.
    const double* const heaviest = std::max_element(weights.begin(), weights.end());
    const double others = std::accumulate(weights.begin(), heaviest, 0.0) +
                          std::accumulate(heaviest + 1, weights.end(), 0.0);
    const double mean =
        (others + std::min(*heaviest, others)) / static_cast<double>(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      shares_[i] = (1 + std::min(weights[i], others) / mean) / 2;
    }
  }

  /// How often a point comes in a draw, on average.
  double share(Index i) const { return shares_[i]; }

  /// As many points as there are, shuffled. Each comes its share of times, rounded up or down.
  std::vector<Index> draw(std::uint64_t seed) const {
    const auto n = static_cast<Index>(shares_.size());
    std::vector<Index> drawn(n);
    double covered = shares_[0] - (even_ ? 0 : uniform(seed, n));
    for (Index place = 0, point = 0; place < n; ++place) {
      while (covered <= place && point + 1 < n) covered += shares_[++point];
      const auto j = static_cast<Index>(uniform(seed, place) * (place + 1));
      drawn[place] = drawn[j];
      drawn[j] = point;
    }
    return drawn;
  }

 private:
  static bool all_equal(Span<double> values) {
    return std::adjacent_find(values.begin(), values.end(), std::not_equal_to<>()) == values.end();
  }

  std::vector<double> shares_;
  bool even_;
};

/// About `count` pairs. Every point is a row and a column about as often as its share says, which
/// cancels most of the variance. The weights are scaled up to stand for all pairs.
std::vector<WeightedValue> sample_pairs(const Similarity& similarity, Span<double> weights,
                                        double count, std::uint64_t seed, Reservation& memory,
                                        Runtime& runtime) {
  const Index n = similarity.size();
  // Small blocks keep a round over very many points short, where single pairs are cheap.
  const Similarity::Traits traits = similarity.traits();
  const bool pairs_are_cheap = traits.indexed || (traits.repeatable && n > kExactQuantileLimit);
  const std::size_t side = pairs_are_cheap && count < n * kSide ? 2 : kSide;
  const std::size_t per_round = n * side;
  const auto rounds = static_cast<std::size_t>(std::ceil(count / per_round));
  const double factor = static_cast<double>(n) / (rounds * side);
  const Lottery lottery(weights);
  std::vector<double> stakes(n);
  for (Index i = 0; i < n; ++i) stakes[i] = weights[i] / lottery.share(i);
  memory.add(static_cast<double>(rounds * per_round * sizeof(WeightedValue)));
  std::vector<WeightedValue> sample;
  sample.reserve(rounds * per_round + n);  // The diagonal may follow.
  sample.resize(rounds * per_round);
  for (std::size_t round = 0; round < rounds; ++round) {
    const std::vector<Index> row_order = lottery.draw(scramble(seed) + 2 * round);
    const std::vector<Index> column_order = lottery.draw(scramble(seed) + 2 * round + 1);
    runtime.parallel_ranges(n, kRowsAtOnce, [&](std::size_t first, std::size_t last) {
      double values[kRowsAtOnce * kSide];
      similarity.diagonal_blocks(Indices(row_order).slice(first, last - first),
                                 Indices(column_order).slice(first, last - first), side, values);
      const double* value = values;
      for (; first < last; first += side) {
        WeightedValue* out = &sample[round * per_round + first * side];
        for (Index i : Indices(row_order).slice(first, side)) {
          for (Index k : Indices(column_order).slice(first, side)) {
            *out++ = {*value++, i == k ? 0 : factor * stakes[i] * stakes[k]};
          }
        }
      }
    });
  }
  const auto is_void = [](WeightedValue x) { return x.weight == 0 || x.value == -kInfinity; };
  sample.erase(std::remove_if(sample.begin(), sample.end(), is_void), sample.end());
  return sample;
}

/// Halves a bracket until at most `most` of the sample lie inside. A few heavy points can leave
/// nearly all pairs in one that holds little weight.
template <class TallyOf>
void narrow(double& low, double& high, Span<WeightedValue> sample, double most, double q,
            TallyOf&& tally_of) {
  for (std::vector<double> inside;; inside.clear()) {
    for (const WeightedValue& item : sample) {
      if (item.value > low && item.value < high) inside.push_back(item.value);
    }
    if (inside.size() <= most) return;
    std::nth_element(inside.begin(), inside.begin() + inside.size() / 2, inside.end());
    const double middle = inside[inside.size() / 2];
    const Tally tally = tally_of(middle, middle);
    (tally.above > (1 - q) * tally.total ? low : high) = middle;
  }
}

/// Empty where the tally's bracket misses the position.
std::optional<double> value_at(Tally& tally, double inside, double position, bool reach) {
  const auto covers = [&](double weight) { return reach ? weight >= position : weight > position; };
  const double bracket = tally.at_low + inside + tally.at_high;
  const double below = tally.low == -kInfinity ? 0 : tally.total - tally.above - bracket;
  if (bracket == 0 || (tally.low > -kInfinity && covers(below))) return {};
  if (tally.high < kInfinity && !covers(below + bracket)) return {};
  if (tally.at_low > 0 && covers(below + tally.at_low)) return tally.low;
  if (inside > 0 && (covers(below + tally.at_low + inside) || tally.at_high == 0)) {
    return select_weighted(tally.inside, position - below - tally.at_low, reach);
  }
  return tally.at_high > 0 ? tally.high : tally.low;
}

std::optional<double> interpolate(Tally& tally, double q, bool whole_weights) {
  double inside = 0;
  for (const WeightedValue& item : tally.inside) inside += item.weight;
  // Fractional weights have no "next repeat": they get the mean of both sides of an exact step.
  const double position = q * (whole_weights ? tally.total - 1 : tally.total);
  const double share = whole_weights ? position - std::floor(position) : 0.5;
  const auto lower = value_at(tally, inside, position, !whole_weights);
  if (!lower || share == 0) return lower;
  const auto upper = value_at(tally, inside, position + whole_weights, false);
  if (!upper) return {};
  if (*lower == *upper) return lower;
  return (1 - share) * *lower + share * *upper;
}

}  // namespace

std::optional<double> quantile(const Similarity& similarity, double q, Span<double> weights,
                               Span<WeightedValue> extra, std::uint64_t seed, Runtime& runtime) {
  const Index n = similarity.size();
  require(q >= 0 && q <= 1, "preference_quantile must be between 0 and 1");
  const std::vector<double> ones(weights.empty() ? n : 0, 1);
  if (weights.empty()) weights = ones;
  require(weights.size() == static_cast<std::size_t>(n), "weights must have one value per point");
  for (double w : weights) require(w > 0 && w < 1e100, "weights must be positive and below 1e100");
  const bool whole_weights =
      std::all_of(weights.begin(), weights.end(), [](double w) { return w == std::floor(w); });
  std::vector<WeightedValue> finite_extra;
  std::copy_if(extra.begin(), extra.end(), std::back_inserter(finite_extra),
               [](WeightedValue x) { return x.weight > 0 && std::isfinite(x.value); });

  // A sample brackets the answer; one pass then counts what is outside and keeps what is inside.
  const Similarity::Traits traits = similarity.traits();
  const bool estimate = n > kExactQuantileLimit && !traits.stored;
  Reservation memory(runtime, "the search for its preference", kQuantileAdvice);
  std::vector<WeightedValue> sample;
  if (n > 128 && !traits.sparse) {
    const double count = estimate ? 2e6 : 0.5 * std::pow(n, 4.0 / 3);
    sample = sample_pairs(similarity, weights, count, seed, memory, runtime);
  }
  double squares = 0, mass = 0;
  for (const WeightedValue& item : sample) squares += item.weight * item.weight;
  if (!sample.empty()) sample.insert(sample.end(), finite_extra.begin(), finite_extra.end());
  for (const WeightedValue& item : sample) mass += item.weight;
  if (estimate && !sample.empty()) return select_weighted(sample, q * mass);

  const double deviation = std::sqrt(squares * q * (1 - q)) + (mass > 0 ? squares / mass : 0);
  const auto tally_of = [&](double low, double high) {
    Tally tally = similarity.tally(weights, low, high, runtime);
    for (const WeightedValue& item : finite_extra) {
      tally.total += item.weight;
      tally.place(item.value, item.weight);
    }
    return tally;
  };
  double most = 8 * std::sqrt(sample.size());
  for (double margin = 3.5 * deviation;; margin = 4 * margin + 1e-9 * mass, most *= 4) {
    double low = q * mass > margin ? select_weighted(sample, q * mass - margin) : -kInfinity;
    double high = q * mass + margin < mass ? select_weighted(sample, q * mass + margin) : kInfinity;
    narrow(low, high, sample, most, q, tally_of);
    Tally tally = tally_of(low, high);
    if (tally.total == 0) return {};
    if (const auto value = interpolate(tally, q, whole_weights)) return value;
  }
}

}  // namespace affinityprop
