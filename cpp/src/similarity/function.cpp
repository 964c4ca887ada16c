#include "search/scan_search.hpp"
#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

/// A few columns of another source, fetched for every row at once.
class Strip final : public Similarity {
 public:
  Strip(const Similarity& source, Indices columns)
      : source_(source), positions_(positions_of(columns, source.size())), width_(columns.size()) {
    values_.resize(size() * width_);
    if (width_) source.block(index_range(0, size()), columns, values_.data());
  }

  Index size() const override { return source_.size(); }
  Traits traits() const override { return source_.traits(); }
  SimilarityPtr select(Indices points) const override { return source_.select(points); }

  void block(Indices rows, Indices columns, double* out) const override {
    for (Index i : rows) {
      for (Index k : columns) *out++ = values_[i * width_ + positions_[k]];
    }
  }

 private:
  const Similarity& source_;
  std::vector<Index> positions_;
  std::size_t width_;
  std::vector<double> values_;
};

class StripSearch final : public ScanSearch {
 public:
  StripSearch(std::unique_ptr<Strip> strip, Indices columns, Runtime& runtime)
      : ScanSearch(*strip, columns, runtime), strip_(std::move(strip)) {}

 private:
  std::unique_ptr<Strip> strip_;
};

class Function final : public Similarity {
 public:
  Function(std::vector<Index> places, std::shared_ptr<BlockFunction> function,
           std::vector<Index> first_equal = {})
      : places_(std::move(places)),
        function_(std::move(function)),
        first_equal_(std::move(first_equal)) {}

  Index size() const override { return static_cast<Index>(places_.size()); }

  Traits traits() const override {
    Traits traits;
    traits.repeatable = false;
    return traits;
  }

  void block(Indices rows, Indices columns, double* out) const override {
    const std::vector<Index> row_places = take(places_, rows);
    const std::vector<Index> column_places = take(places_, columns);
    (*function_)(row_places, column_places, out);
    for (Index row : row_places) {
      for (Index column : column_places) {
        if (!(*out < kInfinity)) throw bad_similarity(*out, row, column);
        ++out;
      }
    }
  }

  SimilarityPtr select(Indices points) const override {
    return std::make_shared<Function>(take(places_, points), function_);
  }

  Copies copies(Runtime& runtime) const override {
    Copies copies = Similarity::copies(runtime);
    for (std::size_t i = 0; i < first_equal_.size(); ++i) {
      // Items that cannot serve their own copies have to stay apart.
      if (copies.similarity[i] > -kInfinity) copies.first[i] = first_equal_[i];
    }
    return copies;
  }

  /// The engine often searches a few columns for each block of rows in turn. Calls have an
  /// overhead, so one serves them all.
  std::unique_ptr<Search> search(Indices columns, Runtime& runtime) const override {
    if (columns.size() > 32 || columns.size() * size() > kTilePairs) {
      return Similarity::search(columns, runtime);
    }
    return std::make_unique<StripSearch>(std::make_unique<Strip>(*this, columns), columns, runtime);
  }

 private:
  std::vector<Index> places_;
  std::shared_ptr<BlockFunction> function_;
  std::vector<Index> first_equal_;
};

}  // namespace

SimilarityPtr from_function(Index size, BlockFunction function, std::vector<Index> first_equal) {
  require(first_equal.empty() || first_equal.size() == static_cast<std::size_t>(size),
          "first_equal must have one value for each point");
  require_points(first_equal, size, "first_equal has an index out of range");
  require(static_cast<bool>(function), "function must not be empty");
  return std::make_shared<Function>(index_range(0, checked_size(size)),
                                    std::make_shared<BlockFunction>(std::move(function)),
                                    std::move(first_equal));
}

}  // namespace affinityprop
