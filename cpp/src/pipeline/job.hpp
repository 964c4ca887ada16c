#pragma once

#include "affinityprop/cluster.hpp"
#include "messages/engines.hpp"
#include "pipeline/copies.hpp"

namespace affinityprop {

/// A clustering of the points, and the run that led to it.
struct Solution {
  /// What was added to every preference of the job.
  double shift;
  Run run;
  /// Under the shifted preferences.
  Assignment assignment;
};

/// Problems that differ only by a shift of all their preferences, and the lists that they share.
class Job {
 public:
  /// `rows` are the points' rows in the source. `stopped` is set once the callback asks for that.
  Job(Problem unshifted, std::vector<Index> rows, const ClusterOptions& options, bool& stopped)
      : options(options),
        unshifted_(std::move(unshifted)),
        rows_(std::move(rows)),
        stopped_(stopped) {}

  const Problem& unshifted() const { return unshifted_; }
  Problem shifted(double shift) const;
  const std::vector<Index>& candidates() const { return unshifted_.candidates(); }

  /// The same job where only these points may be exemplars.
  Job among(Indices candidates) const;

  /// The same, kept with its lists until other candidates are asked for.
  Job& kept_among(Indices candidates);

  /// A job on a summary of this one's points, whose messages are passed in this process.
  Job beside(Problem summary, const ClusterOptions& others) const {
    Job job(std::move(summary), {}, others, stopped_);
    job.is_summary_ = true;
    return job;
  }

  const std::shared_ptr<Neighbors>& lists();
  Run propagate(double shift);

  /// Without replacement, and in proportion to weight. Each `turn` gives another sample.
  std::vector<Index> sample(Indices points, std::size_t size, std::uint64_t turn = 0) const;

  void begin(const char* phase) const {
    if (options.on_phase) options.on_phase(phase);
  }
  bool is_summary() const { return is_summary_; }
  bool stopped() const { return stopped_; }
  bool refines() const { return options.refine != Refine::none && !options.assign_by_criterion; }

  const ClusterOptions& options;

 private:
  Problem unshifted_;
  std::vector<Index> rows_;
  bool& stopped_;
  bool is_summary_ = false;
  std::shared_ptr<Neighbors> lists_;
  std::shared_ptr<Job> kept_;
};

/// One run of messages at this shift, then refinement. `is_tied` says that many links tie with the
/// preference, so that the textbook has no answer to keep.
Solution solve(Job& job, double shift, bool is_tied = false);

/// The exemplars that a run chose.
std::vector<Index> chosen_by(const Problem& problem, const Run& run);

/// Exactly `count` clusters.
Solution solve_for_count(Job& job, Index count);

/// The same, by messages among all the job's points.
Solution count_by_messages(Job& job, Index count);

inline bool is_sampled(const ClusterOptions& options) {
  return options.sample_size || options.sample_share;
}

/// Whether the options ask for something that only all n by n messages can give.
inline bool needs_all_messages(const ClusterOptions& options) {
  return needs_all_messages(options.messages) || options.assign_by_criterion;
}

/// Whether this count is best found from coarse to fine.
bool is_coarse(const ClusterOptions& options, const Similarity& similarity, Index count);

/// Passes messages over a summary, then swaps exemplars for `candidates` and the points near them.
/// Empty if forbidden links defeat that.
std::optional<Solution> coarse_to_fine(Job& job, Index count, std::vector<Index> candidates);

/// What `Refine::swap` does at a count: a true local optimum, and the best of a few where that is
/// cheap.
std::vector<Index> swapped_at_count(Job& job, std::vector<Index> exemplars);

/// Refines a run's exemplars to as many as `draft` has, which stands in if that fails.
Solution finish_at_count(Job& job, double shift, Run run, const std::vector<Index>& draft);

/// Passes messages to sampled candidates only, at this shift or for a count.
Solution best_of_sweeps(Job& job, double shift, std::optional<Index> count);

/// Rising shifts that give from a few clusters to clusters of a few points.
std::vector<double> useful_shifts(Job& job);

/// All points around the one that serves them best.
Assignment around_medoid(const Problem& problem);

}  // namespace affinityprop
