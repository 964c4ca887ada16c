#include "engine/dense.hpp"

#include "common.hpp"
#include "engine/support.hpp"
#include "kernels/rules.hpp"

namespace affinityprop {
namespace {

template <class T>
const TypedKernels<T>& kernels_for(const T*) {
  return typed_kernels<T>();
}

}  // namespace

DenseRows::DenseRows(const Problem& problem, bool tracks_criterion)
    : problem_(problem),
      n_(problem.size()),
      block_rows_(rows_per_block(problem.size())),
      memory_(
          problem.runtime(), "the dense engine's n by n arrays",
          "The pruned engine needs none: leave engine, keep_messages, convergence and assign at "
          "their defaults, or raise max_memory.") {
  const bool computed = !problem.similarity().traits().stored;
  memory_.add((2.0 + computed + tracks_criterion) * sizeof(double) * n_ * n_);
  // Zeroed in pieces, to stay interruptible.
  for (std::vector<double>* matrix : {&responsibility, &availability, &criterion_}) {
    if (matrix == &criterion_ && !tracks_criterion) break;
    matrix->reserve(n_ * n_);
    while (matrix->size() < n_ * n_) {
      problem.runtime().checkpoint();
      matrix->resize(std::min(n_ * n_, matrix->size() + (1 << 22)));
    }
  }
  if (!computed) return;
  similarities_.reset(new double[n_ * n_]);
  const std::vector<Index> points = index_range(0, n_);
  problem.runtime().parallel_ranges(n_, 64, [&](std::size_t first, std::size_t last) {
    problem.similarity().block(Indices(points).slice(first, last - first), points,
                               &similarities_[first * n_]);
  });
}

template <class Body>
void DenseRows::for_rows(std::size_t block, Body&& body) {
  std::vector<Index> columns;
  std::vector<double> gathered;
  for (std::size_t i = block * block_rows_; i < std::min(n_, (block + 1) * block_rows_); ++i) {
    const DenseRow row = {&responsibility[i * n_], &availability[i * n_], problem_.weights()[i],
                          static_cast<Index>(i), static_cast<Index>(n_)};
    const Similarity::StoredRow stored = similarities_
                                             ? Similarity::StoredRow{&similarities_[i * n_]}
                                             : problem_.similarity().stored_row(row.diagonal);
    if (stored.doubles) {
      body(row, stored.doubles);
    } else if (stored.floats) {
      body(row, stored.floats);
    } else {
      if (columns.empty()) columns = index_range(0, n_);
      gathered.resize(n_);
      problem_.similarity().block({&row.diagonal, 1}, columns, gathered.data());
      body(row, static_cast<const double*>(gathered.data()));
    }
  }
}

void DenseRows::run(const RowInput& input, RowOutput& output) {
  // A damping of 1 leaves the availabilities as they are, but would make NaN of a total of -inf.
  const std::vector<double> no_totals(settled_ ? n_ : 0);
  const double* const totals = settled_ ? no_totals.data() : input.column_total;
  const double last_damping = settled_ ? 1 : input.last_damping;
  problem_.runtime().parallel_for(output.support.size(), [&](std::size_t block, int) {
    BlockSupport& support = output.support[block];
    support.values.assign(padded(problem_.size()), 0);
    if (support.pages.empty()) {
      support.pages = index_range(0, support.values.size() / BlockSupport::kPage);
    }
    for_rows(block, [&](const DenseRow& row, const auto* similarity) {
      const auto& kernels = kernels_for(similarity);
      const Index i = row.diagonal;
      TopTwo top = kernels.update_availabilities(row, similarity, totals, last_damping);
      output.rival[i] = top.first;
      consider(top, input.own_offer[i], i);
      output.choice[i] = top.place;
      top.second = runner_up(top.first, top.second, input.sole_option_lead);
      kernels.update_responsibilities(row, similarity, top, input.damping, support.values.data());
    });
  });
  settled_ = false;
}

void DenseRows::settle(const double* column_total, double damping) {
  if (std::exchange(settled_, true)) return;
  problem_.runtime().parallel_for((n_ - 1) / block_rows_ + 1, [&](std::size_t block, int) {
    for_rows(block, [&](const DenseRow& row, const auto* similarity) {
      kernels_for(similarity).update_availabilities(row, similarity, column_total, damping);
    });
  });
}

bool DenseRows::criterion_is_steady(double tolerance, double typical) {
  std::atomic<bool> all_steady{true};
  problem_.runtime().parallel_ranges(n_, block_rows_, [&](std::size_t first, std::size_t last) {
    bool steady = true;
    for (std::size_t i = first; i < last; ++i) {
      for (std::size_t k = 0; k < n_; ++k) {
        const std::size_t entry = i * n_ + k;
        const double criterion = responsibility[entry] + availability[entry];
        steady = steady && (k == i || is_steady(criterion_[entry], criterion, tolerance, typical));
        criterion_[entry] = criterion;
      }
    }
    if (!steady) all_steady = false;
  });
  return all_steady;
}

}  // namespace affinityprop
