#include "affinityprop/quantile.hpp"

#include "base/common.hpp"

namespace affinityprop {
namespace {

constexpr std::size_t kTileSide = 16, kTilesAtOnce = 16;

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

std::vector<Index> shuffled(Index n, std::uint64_t seed) {
  std::vector<Index> order(n);
  for (Index i = 0; i < n; ++i) {
    const auto j = static_cast<Index>(uniform(seed, i) * (i + 1));
    order[i] = order[j];
    order[j] = i;
  }
  return order;
}

/// About `count` pairs, in tiles. Every point is a row and a column equally often, which cancels
/// most of the variance. The weights are scaled up to stand for all pairs.
std::vector<WeightedValue> sample_pairs(const Similarity& similarity, Span<double> weights,
                                        double count, std::uint64_t seed, Runtime& runtime) {
  const Index n = similarity.size();
  // Small tiles keep a round over very many points short, where single pairs are cheap.
  const std::size_t side = similarity.traits().indexed && count < n * kTileSide ? 2 : kTileSide;
  const std::size_t per_round = n * side;
  const auto rounds = static_cast<std::size_t>(std::ceil(count / per_round));
  const double factor = static_cast<double>(n) / (rounds * side);
  std::vector<WeightedValue> sample(rounds * per_round);
  for (std::size_t round = 0; round < rounds; ++round) {
    const std::vector<Index> row_order = shuffled(n, scramble(seed) + 2 * round);
    const std::vector<Index> column_order = shuffled(n, scramble(seed) + 2 * round + 1);
    runtime.parallel_ranges(n, kTilesAtOnce * kTileSide, [&](std::size_t first, std::size_t last) {
      double values[kTilesAtOnce * kTileSide * kTileSide];
      similarity.tiles(Indices(row_order).slice(first, last - first),
                       Indices(column_order).slice(first, last - first), side, values);
      const double* value = values;
      for (; first < last; first += side) {
        const Indices rows = Indices(row_order).slice(first, side);
        const Indices columns = Indices(column_order).slice(first, side);
        WeightedValue* out = &sample[round * per_round + first * side];
        for (Index i : rows) {
          for (Index k : columns)
            *out++ = {*value++, i == k ? 0 : factor * weights[i] * weights[k]};
        }
      }
    });
  }
  const auto is_void = [](WeightedValue x) { return x.weight == 0 || x.value == -kInfinity; };
  sample.erase(std::remove_if(sample.begin(), sample.end(), is_void), sample.end());
  return sample;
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
  std::vector<WeightedValue> sample;
  if (n > 128 && !traits.sparse) {
    const double count = estimate ? 2e6 : 0.5 * std::pow(n, 4.0 / 3);
    sample = sample_pairs(similarity, weights, count, seed, runtime);
  }
  double squares = 0, mass = 0;
  for (const WeightedValue& item : sample) squares += item.weight * item.weight;
  if (!sample.empty()) sample.insert(sample.end(), finite_extra.begin(), finite_extra.end());
  for (const WeightedValue& item : sample) mass += item.weight;
  if (estimate && !sample.empty()) return select_weighted(sample, q * mass);

  const double deviation = std::sqrt(squares * q * (1 - q)) + (mass > 0 ? squares / mass : 0);
  for (double margin = 3.5 * deviation;; margin = 4 * margin + 1e-9 * mass) {
    const double low = q * mass - margin, high = q * mass + margin;
    Tally tally =
        similarity.tally(weights, low > 0 ? select_weighted(sample, low) : -kInfinity,
                         high < mass ? select_weighted(sample, high) : kInfinity, runtime);
    for (const WeightedValue& item : finite_extra) {
      tally.total += item.weight;
      tally.place(item.value, item.weight);
    }
    if (tally.total == 0) return {};
    if (const auto value = interpolate(tally, q, whole_weights)) return value;
  }
}

}  // namespace affinityprop
