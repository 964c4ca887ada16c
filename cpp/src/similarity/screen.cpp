#include "similarity/screen.hpp"

#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

/// From here on the products outweigh the rest, and shorts halve their cost. With fewer dimensions
/// floats are worth their tighter bounds.
constexpr Index kDimensionsForShorts = 24;

/// The length of a point in shorts. Rounding must not take its products past 2^31.
double length_in_shorts(double dimensions) {
  return std::min(32766.0, 46340 - std::sqrt(dimensions));
}

std::int32_t word_of(float value) {
  std::int32_t word;
  std::memcpy(&word, &value, sizeof word);
  return word;
}

/// The median of a few points, axis by axis: unlike the mean, an outlier cannot drag it away.
std::vector<double> centre_of(const Points& points) {
  const std::size_t n = points.size(), dimensions = points.dimensions();
  const std::size_t count = std::min<std::size_t>(n, 31);
  std::vector<double> sample(count * dimensions), centre(dimensions), axis(count);
  for (std::size_t j = 0; j < count; ++j) {
    points.read(static_cast<Index>(j * n / count), &sample[j * dimensions]);
  }
  for (std::size_t d = 0; d < dimensions; ++d) {
    for (std::size_t j = 0; j < count; ++j) axis[j] = sample[j * dimensions + d];
    std::nth_element(axis.begin(), axis.begin() + count / 2, axis.end());
    centre[d] = axis[count / 2];
  }
  return centre;
}

}  // namespace

Screen::Screen(const Points& points, Runtime& runtime)
    : points_(points),
      encoding_(points.distance().manhattan()                ? Encoding::manhattan
                : points.dimensions() < kDimensionsForShorts ? Encoding::floats
                                                             : Encoding::shorts),
      words_(encoding_ == Encoding::shorts ? (points.dimensions() + 1) / 2 : points.dimensions()),
      memory_(runtime, "its low-precision copy of the points", kSourceAdvice) {
  const std::size_t n = points.size();
  memory_.add(4.0 * n * (words_ + 3));
  copy_.reset(new std::int32_t[n * words_]);
  for (std::vector<float>* values : {&bias_, &slack_, &step_}) values->resize(n);
  const std::vector<double> centre = centre_of(points);
  const double range = points.widest_range();
  const double scale = range > 0 ? std::ldexp(1, 16 - std::ilogb(range)) : 1;
  unit_ = encoding_ == Encoding::manhattan ? scale : scale * scale;
  runtime.parallel_ranges(n, 512, [&](Index first, Index last) {
    std::vector<double> point(centre.size() + 1);
    for (Index i = first; i < last; ++i) {
      points.read(i, point.data());
      for (std::size_t d = 0; d < centre.size(); ++d) point[d] = (point[d] - centre[d]) * scale;
      encode(i, point);
    }
  });
}

/// `point` is centred and scaled, and ends in a spare zero.
void Screen::encode(Index i, const std::vector<double>& point) {
  const bool manhattan = encoding_ == Encoding::manhattan;
  const double dimensions = points_.dimensions();
  std::int32_t* const words = &copy_[i * words_];
  double norm = 0;
  for (double value : point) norm += manhattan ? std::abs(value) : value * value;
  // A pair's error is at most this share of its two norms.
  double error = 32 * 0x1.04p-24;
  if (encoding_ == Encoding::shorts) {
    // Rounding moves a point by at most `moved` times its length. The sums are exact.
    const double length = length_in_shorts(dimensions),
                 moved = 0.501 * std::sqrt(dimensions) / length;
    error += moved * (2 + moved);
    step_[i] = static_cast<float>(std::max(std::sqrt(norm) / length, 1e-25));
    const double per_step = 1.0 / step_[i];
    const auto rounded = [&](double value) {
      return static_cast<std::int32_t>(value * per_step + 32768.5) - 32768;
    };
    for (std::size_t w = 0; w < words_; ++w) {
      words[w] = rounded(point[2 * w + 1]) * 65536 + (rounded(point[2 * w]) & 0xffff);
    }
  } else {
    // Each addition rounds a sum of up to twice the norms.
    error += 2 * dimensions * 0x1.04p-24;
    for (std::size_t w = 0; w < words_; ++w) words[w] = word_of(static_cast<float>(point[w]));
  }
  const double underflow = 1e-30, margin = error * norm + underflow;
  bias_[i] = static_cast<float>((manhattan ? 0 : norm) - margin);
  slack_[i] = static_cast<float>(2 * margin);
}

float Screen::scaled(double separation, double direction) const {
  const double value = std::clamp(separation * unit_, -1e30, 1e30);
  return static_cast<float>(value + direction * (0x1p-20 * std::abs(value) + 1e-30));
}

Screen::Batch::Batch(const Screen& screen)
    : screen_(screen), panels_(new Line[(screen.words_ + 2) * kRows / kPanelRows]) {}

void Screen::Batch::load(Indices rows) {
  lanes_ = rows.size() > 32 ? 64 : rows.size() > 16 ? 32 : 16;
  const std::size_t words = screen_.words_;
  Line* panel = panels_.get();
  for (std::int32_t first = 0; first < lanes_; first += kPanelRows, panel += words + 2) {
    const std::int32_t* points[kPanelRows];
    for (std::size_t lane = 0; lane < kPanelRows; ++lane) {
      const Index row = rows[std::min(first + lane, rows.size() - 1)];
      points[lane] = &screen_.copy_[row * words];
      panel[words].words[lane] = word_of(first + lane < rows.size() ? screen_.bias_[row] : kFar);
      panel[words + 1].words[lane] = word_of(-2 * screen_.step_[row]);
    }
    for (std::size_t w = 0; w < words; ++w) {
      Line line;
      for (int lane = 0; lane < kPanelRows; ++lane) line.words[lane] = points[lane][w];
      panel[w] = line;
    }
  }
}

Bounds Screen::Batch::bound(Indices columns) {
  const Bounds bounds = {lower_, lanes_, columns.data(), static_cast<std::int32_t>(columns.size())};
  const ScreenedPoints points = {screen_.copy_.get(), screen_.bias_.data(), screen_.step_.data(),
                                 static_cast<std::int32_t>(screen_.words_), screen_.encoding_};
  similarity_kernels().bound(points, reinterpret_cast<const std::int32_t*>(panels_.get()), bounds);
  return bounds;
}

Tally Screen::tally(Span<double> weights, double low, double high, Runtime& runtime) const {
  const std::vector<Index> everyone = index_range(0, points_.size());
  const float near = scaled(points_.distance().known_within({0, 1, low, high}), -1);
  const float far = scaled(points_.distance().reach({0, 1, low, high}, 0), 1);
  // Distances are symmetric, so each pair is met once and counted twice.
  const auto count = [&](Index first, Index last, Tally& tally) {
    const Indices rows = Indices(everyone).slice(first, last - first);
    Batch batch(*this);
    batch.load(rows);
    float nearer_than[kRows] = {};
    double nearer[kRows] = {};
    for (Index i : rows) nearer_than[i - first] = near - slack_[i];
    std::vector<double> values;
    for (std::size_t start = first; start < everyone.size(); start += kColumns) {
      const Indices part = Indices(everyone).slice(start, kColumns);
      const Bounds bounds = batch.bound(part);
      for (Index k = part[0]; k < last; ++k) {
        std::fill(bounds.lower + (k - first) * (bounds.lanes + 1),
                  bounds.lower + (k - first + 1) * bounds.lanes, kFar);
      }
      const Index found = similarity_kernels().tally_bounds(bounds, slack_.data(), weights.data(),
                                                            nearer_than, far, nearer, batch.found);
      for (Index place : Indices(batch.found, found)) {
        batch.suspects[place % 64].push_back(part[place / 64]);
      }
      const bool is_last = start + kColumns >= everyone.size();
      if (!is_last && (start - first) / kColumns % 16 != 15) continue;
      runtime.checkpoint();
      for (const Index& i : rows) {
        std::vector<Index>& suspects = batch.suspects[i - first];
        values.resize(suspects.size());
        points_.block({&i, 1}, suspects, values.data());
        for (std::size_t j = 0; j < values.size(); ++j) {
          tally.place(values[j], 2 * weights[i] * weights[suspects[j]]);
        }
        suspects.clear();
      }
    }
    for (Index i : rows) tally.above += 2 * weights[i] * nearer[i - first];
  };
  Tally tally = tally_rows(points_.size(), kRows, low, high, runtime, count);
  double before = 0;
  for (double weight : weights) {
    tally.total += 2 * weight * before;
    before += weight;
  }
  return tally;
}

}  // namespace affinityprop
