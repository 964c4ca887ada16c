#include "pipeline/job.hpp"

#include "base/common.hpp"
#include "objective/sampling.hpp"

namespace affinityprop {

Problem Job::shifted(double shift) const {
  std::vector<double> preferences = unshifted_.preferences();
  for (double& preference : preferences) preference += shift;
  return unshifted_.with_preferences(std::move(preferences));
}

Job Job::among(Indices candidates) const {
  std::vector<double> preferences(unshifted_.size(), -kInfinity);
  for (Index k : candidates) preferences[k] = unshifted_.preferences()[k];
  Job job(unshifted_.with_preferences(std::move(preferences)), rows_, options, stopped_);
  job.is_summary_ = is_summary_;
  return job;
}

Job& Job::kept_among(Indices candidates) {
  Job other = among(candidates);
  if (!kept_ || kept_->candidates() != other.candidates()) kept_ = std::make_shared<Job>(other);
  return *kept_;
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

std::vector<Index> Job::sample(Indices points, std::size_t size, std::uint64_t turn) const {
  return draw(unshifted_, points, unshifted_.weights(), size,
              scramble(options.messages.seed) + turn + 1);
}

}  // namespace affinityprop
