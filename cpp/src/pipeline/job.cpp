#include "pipeline/job.hpp"

#include "base/common.hpp"

namespace affinityprop {

Problem Job::shifted(double shift) const {
  std::vector<double> preferences = unshifted_.preferences();
  for (double& preference : preferences) preference += shift;
  return unshifted_.with_preferences(std::move(preferences));
}

Job Job::among(Indices candidates) const {
  std::vector<double> preferences(unshifted_.size(), -kInfinity);
  for (Index k : candidates) preferences[k] = unshifted_.preferences()[k];
  return {unshifted_.with_preferences(std::move(preferences)), rows_, options, stopped_};
}

const std::shared_ptr<Neighbors>& Job::lists() {
  if (!lists_) lists_ = std::make_shared<Neighbors>(unshifted_);
  return lists_;
}

Run Job::propagate(double shift) {
  begin("messages");
  Options messages = options.messages;
  messages.keep_messages |= options.assign_by_criterion;
  if (messages.callback) {
    messages.callback = [&](const Progress& progress) {
      return stopped_ = options.messages.callback(progress);
    };
  }
  const Problem problem = shifted(shift);
  if (options.propagator && !rows_.empty())
    return options.propagator(problem, messages, rows_, lists());
  return affinityprop::propagate(problem, messages, lists());
}

std::vector<Index> Job::sample(Indices points, std::size_t size, std::uint64_t draw) const {
  if (size >= points.size()) return {points.begin(), points.end()};
  // Priority sampling, which needs no logarithm and so has the same bits everywhere.
  const std::uint64_t seed = scramble(options.messages.seed) + draw + 1;
  std::vector<std::pair<double, Index>> keyed;
  keyed.reserve(points.size());
  for (Index k : points)
    keyed.emplace_back(uniform(seed, unshifted_.tie_ranks()[k]) / unshifted_.weights()[k], k);
  std::nth_element(keyed.begin(), keyed.begin() + size, keyed.end());
  std::vector<Index> sampled(size);
  for (std::size_t j = 0; j < size; ++j) sampled[j] = keyed[j].second;
  std::sort(sampled.begin(), sampled.end());
  return sampled;
}

}  // namespace affinityprop
