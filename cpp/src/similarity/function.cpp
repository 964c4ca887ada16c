#include "similarity/shared.hpp"

namespace affinityprop {
namespace {

class Function final : public Similarity {
 public:
  Function(std::vector<Index> places, std::shared_ptr<BlockFunction> function)
      : places_(std::move(places)), function_(std::move(function)) {}

  Index size() const override { return static_cast<Index>(places_.size()); }

  Traits traits() const override {
    Traits traits;
    traits.repeatable = false;
    traits.pair_cost = 8;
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

 private:
  std::vector<Index> places_;
  std::shared_ptr<BlockFunction> function_;
};

}  // namespace

SimilarityPtr from_function(Index size, BlockFunction function) {
  require(static_cast<bool>(function), "function must not be empty");
  return std::make_shared<Function>(index_range(0, checked_size(size)),
                                    std::make_shared<BlockFunction>(std::move(function)));
}

}  // namespace affinityprop
