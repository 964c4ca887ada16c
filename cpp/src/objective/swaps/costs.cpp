#include "objective/swaps/costs.hpp"

#include "base/common.hpp"
#include "objective/median.hpp"
#include "objective/sampling.hpp"
#include "similarity/points.hpp"

namespace affinityprop {
namespace {

/// No squared distance between rounded points passes 2^31, in up to a million dimensions.
constexpr double kLongest = 22000, kMostDimensions = 1e6;
/// A distance of this many rounding errors is sharp enough to rank exemplars by.
constexpr double kSharp = 8;
constexpr float kCurveStep = 16;
constexpr std::size_t kGrain = 1024;

}  // namespace

Costs::Costs(const Problem& given, bool may_round)
    : problem(given),
      mean_weight_(std::accumulate(given.weights().begin(), given.weights().end(), 0.0) /
                   given.size()),
      memory_(given.runtime(), "a rounded copy of the points", "Raise max_memory.") {
  const auto* points = dynamic_cast<const Points*>(&problem.similarity());
  if (may_round && points && !points->distance().manhattan() &&
      points->dimensions() < kMostDimensions) {
    round(*points);
  } else {
    find_scale();
  }
}

void Costs::find_scale() {
  const std::vector<Index> sample = evenly_spread(problem.size(), 64);
  std::vector<double> block(sample.size() * sample.size()), links;
  problem.similarity().block(sample, sample, block.data());
  for (std::size_t j = 0; j < block.size(); ++j) {
    if (j % (sample.size() + 1) && block[j] > -kInfinity) links.push_back(block[j]);
  }
  if (links.empty()) return;
  top_ = *std::max_element(links.begin(), links.end());
  links.erase(std::remove(links.begin(), links.end(), top_), links.end());
  if (!links.empty()) {
    // Forbidden links may be given as huge numbers, and be most of them.
    const double least_step = top_ - *std::max_element(links.begin(), links.end());
    unit_ = std::min(top_ - median(std::move(links)), 1e6 * least_step);
  }
  // No link should cost less than a point costs itself, but a diagonal may be any placeholder.
  top_ = std::clamp(block[0], top_, top_ + 100 * unit_);
}

void Costs::round(const Points& points) {
  const std::size_t n = points.size(), dimensions = points.dimensions();
  Runtime& runtime = problem.runtime();
  std::vector<double> centre(dimensions), point(dimensions);
  const std::size_t sampled = std::min<std::size_t>(n, 256);
  for (std::size_t j = 0; j < sampled; ++j) {
    points.read(static_cast<Index>(j * n / sampled), point.data());
    for (std::size_t d = 0; d < dimensions; ++d) centre[d] += point[d] / sampled;
  }
  const auto for_each_centred = [&](auto&& body) {
    runtime.parallel_ranges(n, kGrain, [&](std::size_t first, std::size_t last) {
      std::vector<double> centred(dimensions + 3);
      for (std::size_t i = first; i < last; ++i) {
        points.read(static_cast<Index>(i), centred.data());
        for (std::size_t d = 0; d < dimensions; ++d) centred[d] -= centre[d];
        body(i, centred.data());
      }
    });
  };
  std::vector<double> longest(n / kGrain + 1);
  for_each_centred([&](std::size_t i, const double* x) {
    double sums[4] = {};
    for (std::size_t d = 0; d < dimensions; d += 4) {
      for (int lane = 0; lane < 4; ++lane) sums[lane] += x[d + lane] * x[d + lane];
    }
    longest[i / kGrain] = std::max(longest[i / kGrain], sums[0] + sums[1] + sums[2] + sums[3]);
  });
  const double radius = std::sqrt(*std::max_element(longest.begin(), longest.end()));
  const double step = radius > 0 ? radius / kLongest : 1, scale = 1 / step;

  pitch_ = (dimensions + 1) / 2 + 1;
  memory_.add(4.0 * n * pitch_);
  words_.resize(n * pitch_);
  for_each_centred([&](std::size_t i, const double* x) {
    std::int32_t* const words = &words_[i * pitch_];
    std::int32_t length = 0;
    // Truncation rounds to the nearest while the value is positive.
    const auto rounded = [=](double value) {
      return static_cast<std::int32_t>(value * scale + 32768.5) - 32768;
    };
    for (std::size_t w = 0, count = pitch_ - 1; w < count; ++w) {
      const std::int32_t low = rounded(x[2 * w]), high = rounded(x[2 * w + 1]);
      words[w] = high * 65536 + (low & 0xffff);
      length += low * low + high * high;
    }
    words[pitch_ - 1] = length;
  });

  const Distance& distance = points.distance();
  const auto depth = [&](double steps) {
    return -distance.similarity(steps * step * steps * step);
  };
  takes_roots_ = !distance.linear();
  const bool is_plain = depth(2 * kLongest) == 2 * depth(kLongest);
  unit_ = distance.linear() || is_plain ? depth(1) : depth(kLongest) / kLongest;
  for (float steps = 0; takes_roots_ && !is_plain && steps < 2.2 * kLongest; steps += kCurveStep) {
    curve_.push_back(cost_of(-depth(steps)));
  }
  least_sharp_ =
      cost_of(-depth(kSharp * std::sqrt(dimensions / 12.0) + (curve_.empty() ? 0 : kCurveStep)));
}

void Costs::fill_rounded(Indices batch, Indices stream, BatchCosts* out) const {
  std::vector<BatchWords> packed(pitch_);
  BatchWords* const lanes = packed.data();
  for (std::size_t lane = 0; lane < kBatch; ++lane) {
    const std::int32_t* const words = &words_[batch[std::min(lane, batch.size() - 1)] * pitch_];
    for (std::size_t w = 0; w < pitch_; ++w) lanes[w].lane[lane] = words[w];
  }
  swap_kernels().separations({words_.data(), static_cast<std::int64_t>(pitch_)}, lanes,
                             stream.data(), static_cast<Index>(stream.size()), takes_roots_, out);
  if (curve_.empty()) return;
  for (std::size_t j = 0; j < stream.size(); ++j) {
    for (float& cost : out[j].lane) {
      const float place = cost / kCurveStep, *const below = &curve_[static_cast<int>(place)];
      cost = below[0] + (place - static_cast<int>(place)) * (below[1] - below[0]);
    }
  }
}

void Costs::fill(Indices batched, Indices stream, bool batches_rows, BatchCosts* out,
                 std::size_t pitch) const {
  if (batched.empty() || stream.empty()) return;
  if (!words_.empty()) {
    for (std::size_t first = 0; first < batched.size(); first += kBatch, out += pitch) {
      fill_rounded(batched.slice(first, kBatch), stream, out);
    }
    return;
  }
  const std::unique_ptr<double[]> values(new double[batched.size() * stream.size()]);
  problem.similarity().block(batches_rows ? batched : stream, batches_rows ? stream : batched,
                             values.get());
  const std::size_t along_batch = batches_rows ? stream.size() : 1,
                    along_stream = batches_rows ? 1 : batched.size();
  for (std::size_t first = 0; first < batched.size(); first += kBatch, out += pitch) {
    for (std::size_t j = 0; j < stream.size(); ++j) {
      for (std::size_t lane = 0; lane < kBatch; ++lane) {
        out[j].lane[lane] = cost_of(
            values[std::min(first + lane, batched.size() - 1) * along_batch + j * along_stream]);
      }
    }
  }
}

}  // namespace affinityprop
