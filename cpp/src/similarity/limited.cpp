#include "similarity/limited.hpp"

#include "affinityprop/limit.hpp"
#include "base/common.hpp"

namespace affinityprop {

Limited::Limited(SimilarityPtr source, double least)
    : Similarity(source->size()), source_(std::move(source)), least_(least) {
  traits_ = source_->traits();
  if (traits_.least < least) traits_.least = -kInfinity;
}

void Limited::forbid(Indices rows, Indices columns, double* values) const {
  for (Index i : rows) {
    for (Index k : columns) {
      *values = *values < least_ && i != k ? -kInfinity : *values;
      ++values;
    }
  }
}

void Limited::block(Indices rows, Indices columns, double* out) const {
  source_->block(rows, columns, out);
  forbid(rows, columns, out);
}

void Limited::diagonal_blocks(Indices rows, Indices columns, std::size_t side, double* out) const {
  source_->diagonal_blocks(rows, columns, side, out);
  for (std::size_t first = 0; first < rows.size(); first += side) {
    forbid(rows.slice(first, side), columns.slice(first, side), out + first * side);
  }
}

SimilarityPtr Limited::select(Indices points) const {
  return limited(source_->select(points), least_);
}

Copies Limited::copies(Runtime& runtime) const {
  Copies copies = source_->copies(runtime);
  for (Index i = 0; i < size(); ++i) {
    if (copies.similarity[i] >= least_) continue;
    copies.first[i] = i;
    copies.similarity[i] = -kInfinity;
  }
  return copies;
}

SimilarityPtr limited(SimilarityPtr similarity, double least_similarity) {
  require(similarity != nullptr, "similarity must not be null");
  require(!std::isnan(least_similarity), "the limit must not be NaN");
  return std::make_shared<Limited>(std::move(similarity), least_similarity);
}

}  // namespace affinityprop
