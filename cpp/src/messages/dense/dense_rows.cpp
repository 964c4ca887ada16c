// The dense engine stores R and A whole. One iteration, for each row:
//
//   1. Update a(i,k) from the last iteration's column totals, and find the top two offers.
//   2. Update r(i,k) from those two, and add the positive ones to the columns' support.
//
// Both steps find the row in the cache, so an iteration streams through memory once. The diagonals
// of the matrices mean nothing: the column pass holds those messages.

#include <utility>

#include "base/common.hpp"
#include "messages/dense/kernels.hpp"
#include "messages/engines.hpp"
#include "messages/equations.hpp"
#include "messages/support.hpp"

namespace affinityprop {
namespace {

/// Up to this many points, even a stored matrix is worth copying into the faster layout.
constexpr std::size_t kAlwaysCopied = 256;

class DenseRows final : public RowPass {
 public:
  DenseRows(const Problem& problem, const Options& options)
      : problem_(problem),
        n_(problem.size()),
        pages_((n_ - 1) / kGroupRows + 1),
        block_rows_(rows_per_block(problem.size())),
        memory_(problem.runtime(), "the dense engine's n by n arrays",
                "The pruned engine needs none: pass engine=\"pruned\", with keep_messages, "
                "convergence and assign at their defaults, or raise max_memory."),
        column_total_(pages_ * kGroupRows) {
    const bool copies = n_ <= kAlwaysCopied || !problem.similarity().traits().stored;
    const bool by_criterion = options.convergence == Convergence::criterion;
    memory_.add((2.0 + copies + by_criterion + options.keep_messages) * sizeof(double) * n_ * n_);
    allocate(responsibility_);
    allocate(availability_);
    if (by_criterion) allocate(criterion_);
    if (copies) copy_similarities();
  }

  void run(const RowInput& input, RowOutput& output) override {
    pass(input, &output);
    is_current_ = false;
  }

  bool is_steady(const RowInput& input, double tolerance, double typical) override {
    catch_up(input);
    std::atomic<bool> all_steady{true};
    problem_.runtime().parallel_ranges(n_, block_rows_, [&](std::size_t first, std::size_t last) {
      bool steady = true;
      for (std::size_t i = first; i < last; ++i) {
        const double *r = row_of(responsibility_, i), *a = row_of(availability_, i);
        double* const before = row_of(criterion_, i);
        for (std::size_t k = 0; k < n_; ++k) {
          const double was = std::exchange(before[k], r[k] + a[k]);
          steady =
              steady && (k == i || affinityprop::is_steady(was, before[k], tolerance, typical));
        }
      }
      if (!steady) all_steady = false;
    });
    return all_steady;
  }

  Messages take_messages(const RowInput& input) override {
    catch_up(input);
    return {unpadded(responsibility_), unpadded(availability_)};
  }

 private:
  using Matrix = std::vector<Lanes>;

  double* row_of(Matrix& matrix, std::size_t i) const {
    return reinterpret_cast<double*>(&matrix[i * pages_]);
  }

  /// In pieces, to stay interruptible.
  void allocate(Matrix& matrix) const {
    matrix.reserve(n_ * pages_);
    for (std::size_t size = 1 << 19; size < n_ * pages_; size += 1 << 19) {
      matrix.resize(size);
      problem_.runtime().checkpoint();
    }
    matrix.resize(n_ * pages_);
  }

  void copy_similarities() {
    allocate(similarities_);
    const std::vector<Index> points = index_range(0, n_);
    problem_.runtime().parallel_ranges(n_, 64, [&](std::size_t first, std::size_t last) {
      // The rows arrive without padding, and are spread out from the end.
      double* const values = row_of(similarities_, first);
      problem_.similarity().block(Indices(points).slice(first, last - first), points, values);
      for (std::size_t i = last; i-- > first;) {
        double* const row = row_of(similarities_, i);
        const double weight = problem_.weights()[i];
        for (std::size_t k = n_; k-- > 0;) row[k] = weight * values[(i - first) * n_ + k];
        std::fill(row + n_, row + pages_ * kGroupRows, row[i] = -kInfinity);
      }
    });
  }

  std::vector<double> unpadded(Matrix& matrix) const {
    std::vector<double> values;
    values.reserve(n_ * n_);
    for (std::size_t i = 0; i < n_; ++i) {
      problem_.runtime().checkpoint();
      values.insert(values.end(), row_of(matrix, i), row_of(matrix, i) + n_);
    }
    matrix = Matrix();
    return values;
  }

  /// Applies the pending availabilities now, where the next run() would.
  void catch_up(const RowInput& input) {
    if (!is_current_) pass(input, nullptr);
    is_current_ = true;
  }

  /// Without an output, only step 1.
  void pass(const RowInput& input, RowOutput* output) {
    // A damping of 1 leaves the availabilities as they are, but would make NaN of a total of -inf.
    for (std::size_t k = 0; k < n_; ++k) column_total_[k] = is_current_ ? 0 : input.column_total[k];
    const std::size_t blocks = (n_ - 1) / block_rows_ + 1;
    if (blocks == 1) return pass_block(0, input, output);
    problem_.runtime().parallel_for(blocks,
                                    [&](std::size_t b, int) { pass_block(b, input, output); });
  }

  void pass_block(std::size_t block, const RowInput& input, RowOutput* output) {
    const std::vector<double>& outside = problem_.outside_offers();
    DenseTerms terms = {column_total_.data(),
                        input.own_offer,
                        outside.empty() ? nullptr : outside.data(),
                        is_current_ ? 1 : input.last_damping,
                        input.damping,
                        input.sole_option_lead,
                        output ? cleared(output->support[block]) : nullptr,
                        output ? output->rival.data() : nullptr,
                        output ? output->choice.data() : nullptr,
                        RowOutput::kOutside};
    const std::size_t first = block * block_rows_, last = std::min(n_, first + block_rows_);
    const DenseKernels& kernels = dense_kernels();
    if (!similarities_.empty()) {
      return kernels.of_copy(batch(first, last), &similarities_[first * pages_], terms);
    }
    std::vector<Index> columns;
    std::vector<double> gathered;
    for (auto i = static_cast<Index>(first); i < static_cast<Index>(last); ++i) {
      Similarity::StoredRow row = problem_.similarity().stored_row(i);
      if (!row.doubles && !row.floats) {
        if (columns.empty()) columns = index_range(0, n_);
        gathered.resize(n_);
        problem_.similarity().block({&i, 1}, columns, gathered.data());
        row.doubles = gathered.data();
      }
      const double weight = problem_.weights()[i];
      row.floats ? kernels.of_floats(batch(i, i + 1), row.floats, weight, terms)
                 : kernels.of_doubles(batch(i, i + 1), row.doubles, weight, terms);
    }
  }

  DenseBatch batch(std::size_t first, std::size_t last) {
    return {&responsibility_[first * pages_], &availability_[first * pages_],
            static_cast<Index>(first),        static_cast<Index>(last - first),
            static_cast<Index>(n_),           static_cast<Index>(pages_)};
  }

  double* cleared(BlockSupport& support) const {
    if (support.pages.empty()) support.pages = index_range(0, pages_);
    support.values.assign(pages_ * kGroupRows, 0);
    return support.values.data();
  }

  const Problem& problem_;
  std::size_t n_, pages_, block_rows_;
  Reservation memory_;
  std::vector<double> column_total_;
  Matrix similarities_, responsibility_, availability_, criterion_;
  /// Whether the availabilities have had the last column pass.
  bool is_current_ = false;
};

}  // namespace

std::unique_ptr<RowPass> dense_rows(const Problem& problem, const Options& options) {
  return std::make_unique<DenseRows>(problem, options);
}

}  // namespace affinityprop
