#pragma once

#include "affinityprop/similarity.hpp"

namespace affinityprop {

/// Another source, with its links below a limit forbidden.
class Limited final : public Similarity {
 public:
  Limited(SimilarityPtr source, double least);

  const Similarity& source() const { return *source_; }
  double least() const { return least_; }

  void block(Indices rows, Indices columns, double* out) const override;
  void diagonal_blocks(Indices rows, Indices columns, std::size_t side, double* out) const override;
  SimilarityPtr select(Indices points) const override;
  Copies copies(Runtime& runtime) const override;

 private:
  void forbid(Indices rows, Indices columns, double* values) const;

  SimilarityPtr source_;
  double least_;
};

}  // namespace affinityprop
