#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

class Function final : public Similarity {
 public:
  Function(std::vector<Index> places, std::shared_ptr<BlockFunction> function,
           std::vector<Index> first_equal = {})
      : Similarity(places.size()),
        places_(std::move(places)),
        function_(std::move(function)),
        first_equal_(std::move(first_equal)) {
    traits_.repeatable = false;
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
