#include "similarity/distance_kernels.hpp"
#include "similarity/matrix_kernels.hpp"
#include "similarity/screen_kernels.hpp"

namespace affinityprop {
namespace {

template <class T>
constexpr RowKernels<T> rows = {distances<T>, survey<T>, find_above<T>, tally<T>};

}  // namespace

const SimilarityKernels AFFINITYPROP_THIS_SET(similarity_kernels) = {{rows<float>, rows<double>},
                                                                     grouped_distances,
                                                                     bound,
                                                                     find_within,
                                                                     keep_smallest,
                                                                     tally_bounds};

}  // namespace affinityprop
