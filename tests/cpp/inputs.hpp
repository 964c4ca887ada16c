#pragma once

// Seeded inputs of every kind that the core takes.

#include <affinityprop/affinityprop.hpp>
#include <cmath>
#include <numeric>
#include <random>
#include <string>

#include "check.hpp"

using namespace affinityprop;

inline std::vector<float> normal_points(Index n, int dimensions) {
  std::mt19937 random(5);
  std::normal_distribution<float> normal;
  std::vector<float> values(static_cast<std::size_t>(n) * dimensions);
  for (float& value : values) value = normal(random);
  return values;
}

inline std::vector<Index> first_indices(Index n) {
  std::vector<Index> indices(n);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

inline const std::vector<std::string> kinds = {
    "planar",        "clumped",      "wide",        "wide float",      "manhattan",
    "powered",       "sphere",       "integers",    "asymmetric",      "forbidden",
    "strided",       "graph",        "function",    "ordered plane",   "ordered clumps",
    "ordered space", "cosine",       "correlation", "distances",       "triangle",
    "terms",         "signed terms", "term counts", "correlated terms"};

/// Owns the arrays that its similarity borrows.
class Input {
 public:
  Input(const std::string& kind, Index n, unsigned seed) : random_(seed), n_(n) {
    Runtime runtime(1);
    if (kind.find("ordered") == 0) {
      const int dimensions = kind == "ordered space" ? 1 + 2 * (seed % 2) : 2;
      fill(dimensions, kind == "ordered clumps");
      similarity = from_points<double>({values_.data(), n, dimensions}, runtime);
      similarity = similarity->select(locality_order(*similarity, runtime));
    } else if (kind == "planar" || kind == "clumped" || kind == "powered" || kind == "manhattan") {
      const int dimensions = kind == "planar" || kind == "clumped" ? 2 : seed % 2 ? 3 : 11;
      fill(dimensions, kind == "clumped");
      const Metric metric = kind == "manhattan" ? Metric::manhattan : Metric::euclidean;
      const double power = kind == "manhattan" ? 1 : kind == "powered" ? 1 + 0.7 * (seed % 3) : 2;
      similarity = from_points<double>({values_.data(), n, dimensions}, runtime, metric, power);
    } else if (kind == "wide" || kind == "integers") {
      fill(19, false);
      for (double& value : values_) value = kind == "wide" ? value + 1e6 : std::round(value);
      similarity = from_points<double>({values_.data(), n, 19}, runtime);
    } else if (kind == "wide float") {
      fill(37, true);
      floats_.assign(values_.begin(), values_.end());
      similarity = from_points<float>({floats_.data(), n, 37}, runtime);
    } else if (kind == "cosine" || kind == "correlation") {
      const int dimensions = seed % 2 ? 3 : 41;
      fill(dimensions, false);
      if (n > 2) std::fill_n(values_.begin() + dimensions, 2 * dimensions, 0.0);
      const Metric metric = kind == "cosine" ? Metric::cosine : Metric::correlation;
      similarity = from_points<double>({values_.data(), n, dimensions}, runtime, metric, 1);
    } else if (kind.find("term") != std::string::npos) {
      make_terms(kind, seed, runtime);
    } else if (kind == "limited") {
      const int dimensions = seed % 2 ? 2 : 9;
      fill(dimensions, false);
      similarity =
          limited(from_points<double>({values_.data(), n, dimensions}, runtime), -dimensions);
    } else if (kind == "sphere") {
      fill(3, false);
      for (double* p = values_.data(); p != values_.data() + 3 * n; p += 3) {
        const double length = std::hypot(p[0], p[1], p[2]);
        for (int axis = 0; axis < 3; ++axis) p[axis] /= length;
      }
      similarity = from_points<double>({values_.data(), n, 3}, runtime, Metric::great_circle, 1);
    } else {
      make_matrix(kind, runtime);
    }
  }
  Input(const Input&) = delete;

  std::vector<double> whole() const {
    std::vector<double> matrix(static_cast<std::size_t>(n_) * n_);
    similarity->block(first_indices(n_), first_indices(n_), matrix.data());
    return matrix;
  }

  SimilarityPtr similarity;

 private:
  void fill(int dimensions, bool clumped) {
    std::normal_distribution<double> normal;
    values_.resize(static_cast<std::size_t>(n_) * dimensions);
    for (std::size_t j = 0; j < values_.size(); ++j) {
      const int clump = j / dimensions % 5;
      const double width = clumped ? std::pow(0.1, clump % 4) : 1;
      values_[j] =
          width * normal(random_) + (clumped ? 3 * std::sin(clump + 2.0 * (j % dimensions)) : 0);
    }
  }

  /// Short texts: a few features are common, and many pairs share none.
  void make_terms(const std::string& kind, unsigned seed, Runtime& runtime) {
    constexpr Index kFeatures = 300;
    const bool is_angular = kind == "terms" || kind == "correlated terms";
    std::normal_distribution<double> normal;
    offsets_ = {0};
    for (Index i = 0; i < n_; ++i) {
      for (Index feature = 0; feature < kFeatures; ++feature) {
        // Empty rows would be twins at the centre, between which messages amplify their rounding.
        const bool is_forced = !is_angular && feature == kFeatures - 1 - i % kFeatures;
        if (random_() % (feature + 3) > 0 && !is_forced) continue;
        const double value = normal(random_);
        indices_.push_back(feature);
        links_.push_back(kind == "terms"         ? std::abs(value) * std::log(feature + 1.5)
                         : kind == "term counts" ? std::ceil(std::abs(value))
                                                 : value);
      }
      offsets_.push_back(static_cast<std::int64_t>(links_.size()));
    }
    const Metric metric = kind == "terms"              ? Metric::cosine
                          : kind == "correlated terms" ? Metric::correlation
                          : seed % 2                   ? Metric::manhattan
                                                       : Metric::euclidean;
    const SparseView rows = {n_, kFeatures, offsets_, indices_, links_};
    similarity = from_sparse_points(rows, runtime, metric, 1 + seed % 3 / 2);
  }

  void make_matrix(const std::string& kind, Runtime& runtime) {
    fill(n_, false);
    for (double& value : values_) {
      const bool forbidden = (kind == "forbidden" || kind == "graph") && random_() % 10 > 0;
      value = forbidden ? -kInfinity : value;
    }
    if (kind == "graph") {
      offsets_ = {0};
      for (std::size_t entry = 0; entry < values_.size(); ++entry) {
        if (values_[entry] > -kInfinity) {
          indices_.push_back(static_cast<Index>(entry % n_));
          links_.push_back(values_[entry]);
        }
        if ((entry + 1) % n_ == 0) offsets_.push_back(static_cast<std::int64_t>(links_.size()));
      }
      similarity = from_graph({n_, n_, offsets_, indices_, links_});
    } else if (kind == "function") {
      similarity = from_function(n_, [this](Indices rows, Indices columns, double* out) {
        for (Index i : rows) {
          for (Index k : columns) *out++ = values_[i * n_ + k];
        }
      });
    } else if (kind == "distances") {
      for (double& value : values_) value = value > 2 ? kInfinity : std::abs(value);
      similarity = from_matrix<double>({values_.data(), n_, n_}, runtime, {1.5});
    } else if (kind == "triangle") {
      for (Index i = 0; i < n_; ++i) std::fill_n(values_.begin() + i * n_, i, std::nan(""));
      similarity = from_matrix<double>({values_.data(), n_, n_}, runtime, {0, MatrixForm::upper});
    } else if (kind == "strided") {
      floats_.assign(values_.begin(), values_.end());
      similarity = from_matrix<float>({floats_.data() + n_ - 1, n_, n_, -1, n_}, runtime);
    } else {
      similarity = from_matrix<double>({values_.data(), n_, n_}, runtime);
    }
  }

  std::mt19937 random_;
  Index n_;
  std::vector<double> values_, links_;
  std::vector<float> floats_;
  std::vector<std::int64_t> offsets_;
  std::vector<Index> indices_;
};

/// Calls `body(input, n, runtime)` for every kind of input on every instruction set.
template <class Body>
void for_all_inputs(Index n, Body&& body) {
  const std::string chosen = instruction_set();
  Runtime runtime(2);
  unsigned seed = 0;
  std::vector<std::string> all = kinds;
  all.push_back("limited");
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name);
    for (const std::string& kind : all) {
      context = kind + ", " + name;
      body(Input(kind, n, ++seed), n, runtime);
    }
  }
  use_instruction_set(chosen);
}
