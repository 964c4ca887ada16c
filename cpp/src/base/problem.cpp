#include "affinityprop/problem.hpp"

#include "base/common.hpp"

namespace affinityprop {

Problem::Problem(SimilarityPtr similarity, std::vector<double> preferences,
                 std::vector<double> weights, std::vector<Index> tie_ranks,
                 std::shared_ptr<Runtime> runtime)
    : similarity_(std::move(similarity)),
      preferences_(std::move(preferences)),
      weights_(std::move(weights)),
      tie_ranks_(std::move(tie_ranks)),
      runtime_(std::move(runtime)) {
  require(similarity_ && runtime_, "similarity and runtime must not be null");
  const std::size_t n = checked_size(similarity_->size());
  if (weights_.empty()) weights_.assign(n, 1);
  if (tie_ranks_.empty()) tie_ranks_ = index_range(0, n);
  require(preferences_.size() == n, "preference must have one value for each point");
  require(weights_.size() == n, "weights must have one value for each point");
  require(tie_ranks_.size() == n, "tie_ranks must have one value for each point");
  for (Index k = 0; k < size(); ++k) {
    require(weights_[k] > 0 && weights_[k] < kInfinity, "weights must be positive and finite");
    if (preferences_[k] == -kInfinity) continue;
    require(std::isfinite(preferences_[k]), "preference must not be NaN or +inf");
    require(std::abs(preferences_[k]) <= kLargestMagnitude,
            "preference is beyond 1e250 in size, where messages overflow: rescale the data, or use "
            "-inf to bar a point");
    candidates_.push_back(k);
  }
  require(!candidates_.empty(), "preference is -inf for every point, so none can be an exemplar");
}

Problem Problem::on(std::shared_ptr<Runtime> runtime) const {
  return Problem(similarity_, preferences_, weights_, tie_ranks_, std::move(runtime))
      .with_outside_offers(outside_offers_);
}

Problem Problem::with_preferences(std::vector<double> preferences) const {
  Problem other(similarity_, std::move(preferences), weights_, tie_ranks_, runtime_);
  other.outside_offers_ = outside_offers_;
  return other;
}

Problem Problem::with_outside_offers(std::vector<double> offers) const {
  require(offers.empty() || offers.size() == preferences_.size(),
          "outside offers must have one value for each point");
  for (double offer : offers) {
    require(offer == -kInfinity || std::abs(offer) <= kLargestMagnitude,
            "an outside offer must be -inf, or within 1e250 in size");
  }
  Problem other = *this;
  other.outside_offers_ = std::move(offers);
  return other;
}

}  // namespace affinityprop
