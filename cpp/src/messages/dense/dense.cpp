#include "messages/dense/dense.hpp"

#include "base/common.hpp"
#include "messages/equations.hpp"
#include "messages/support.hpp"

namespace affinityprop {
namespace {

template <class T>
const DenseKernels<T>& kernels_for(const T*) {
  return message_kernels().dense.of<T>();
}

}  // namespace

DenseRows::DenseRows(const Problem& problem, bool tracks_criterion, bool keeps_messages)
    : problem_(problem),
      n_(problem.size()),
      pitch_((n_ - 1) / kGroupRows + 1),
      block_rows_(rows_per_block(problem.size())),
      memory_(
          problem.runtime(), "the dense engine's n by n arrays",
          "The pruned engine needs none: leave engine, keep_messages, convergence and assign at "
          "their defaults, or raise max_memory.") {
  const bool computed = !problem.similarity().traits().stored;
  memory_.add((2.0 + computed + tracks_criterion + keeps_messages) * sizeof(double) * n_ * n_);
  // Zeroed in pieces, to stay interruptible.
  for (Matrix* matrix : {&responsibility_, &availability_, &criterion_}) {
    if (matrix == &criterion_ && !tracks_criterion) break;
    matrix->reserve(n_ * pitch_);
    while (matrix->size() < n_ * pitch_) {
      problem.runtime().checkpoint();
      matrix->resize(std::min(n_ * pitch_, matrix->size() + (1 << 19)));
    }
  }
  column_total_.resize(pitch_);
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
    const DenseRow row = {row_of(responsibility_, i), row_of(availability_, i),
                          problem_.weights()[i], static_cast<Index>(i), static_cast<Index>(n_)};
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
  double* const totals = row_of(column_total_, 0);
  if (settled_) {
    std::fill_n(totals, n_, 0.0);
  } else {
    std::copy_n(input.column_total, n_, totals);
  }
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
  double* const totals = row_of(column_total_, 0);
  std::copy_n(column_total, n_, totals);
  problem_.runtime().parallel_for((n_ - 1) / block_rows_ + 1, [&](std::size_t block, int) {
    for_rows(block, [&](const DenseRow& row, const auto* similarity) {
      kernels_for(similarity).update_availabilities(row, similarity, totals, damping);
    });
  });
}

bool DenseRows::criterion_is_steady(double tolerance, double typical) {
  std::atomic<bool> all_steady{true};
  problem_.runtime().parallel_ranges(n_, block_rows_, [&](std::size_t first, std::size_t last) {
    bool steady = true;
    for (std::size_t i = first; i < last; ++i) {
      const double *responsibility = row_of(responsibility_, i),
                   *availability = row_of(availability_, i);
      double* const before = row_of(criterion_, i);
      for (std::size_t k = 0; k < n_; ++k) {
        const double criterion = responsibility[k] + availability[k];
        steady = steady && (k == i || is_steady(before[k], criterion, tolerance, typical));
        before[k] = criterion;
      }
    }
    if (!steady) all_steady = false;
  });
  return all_steady;
}

std::pair<std::vector<double>, std::vector<double>> DenseRows::take_messages() {
  const auto unpadded = [&](Matrix matrix) {
    std::vector<double> values;
    values.reserve(n_ * n_);
    for (std::size_t i = 0; i < n_; ++i) {
      problem_.runtime().checkpoint();
      values.insert(values.end(), row_of(matrix, i), row_of(matrix, i) + n_);
    }
    return values;
  };
  std::vector<double> responsibility = unpadded(std::move(responsibility_));
  return {std::move(responsibility), unpadded(std::move(availability_))};
}

}  // namespace affinityprop
