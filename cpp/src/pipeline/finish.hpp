#pragma once

// Searches that improve on what the messages found.

#include "pipeline/job.hpp"

namespace affinityprop {

/// Repeats the medoid step while that gains much.
Assignment after_medoid_steps(const Problem& problem, Assignment best);

/// Adds as many random exemplars again, for as long as that pays. A run that ends early may have
/// just one, and local search from there would look at every pair many times.
Assignment topped_up(const Job& job, const Problem& problem, Assignment best);

/// Among few clusters, one more or fewer may pay only once the others have moved.
Assignment at_best_count(Job& job, const Problem& problem, Assignment best);

/// Local search, each pass of which takes n times the size of a cluster. So large clusters start
/// among samples. In few dimensions those have a point near any other, and medoid steps go the rest
/// of the way; elsewhere they leave the full search few passes.
Assignment searched(Job& job, double shift, Assignment best);

}  // namespace affinityprop
