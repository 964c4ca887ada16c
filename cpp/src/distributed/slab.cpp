#include "affinityprop/distributed.hpp"
#include "similarity/matrix.hpp"

namespace affinityprop {

template <class T>
SimilarityPtr from_slab(const std::vector<MatrixView<T>>& chunks, Index first_row, Runtime& runtime,
                        double distance_power) {
  require(!chunks.empty(), "a slab needs at least one chunk");
  for (const MatrixView<T>& chunk : chunks) {
    require(chunk.columns == chunks[0].columns && chunk.column_stride == 1,
            "a slab's chunks must have one width, and contiguous rows");
  }
  return std::make_shared<StoredMatrix>(
      std::make_shared<MatrixRows>(chunks, first_row, MatrixForm{distance_power}, runtime));
}

template SimilarityPtr from_slab(const std::vector<MatrixView<float>>&, Index, Runtime&, double);
template SimilarityPtr from_slab(const std::vector<MatrixView<double>>&, Index, Runtime&, double);

}  // namespace affinityprop
