// Compiled once for each instruction set. The table is the only symbol that leaves the object.

#include "kernels/dense_rows.hpp"
#include "kernels/distances.hpp"
#include "kernels/groups.hpp"
#include "kernels/matrix_rows.hpp"

namespace affinityprop {
namespace {

template <class T>
constexpr TypedKernels<T> typed = {update_availabilities<T>,
                                   update_responsibilities<T>,
                                   distances<T>,
                                   survey<T>,
                                   find_above<T>,
                                   tally<T>};

}  // namespace

extern const Kernels AFFINITYPROP_TABLE;
const Kernels AFFINITYPROP_TABLE = {AFFINITYPROP_NAME,
                                    typed<float>,
                                    typed<double>,
                                    screen,
                                    find_within,
                                    keep_smallest,
                                    tally_tile,
                                    {list_offers, list_tail_offers, list_support, tile_offers,
                                     tile_tail_offers, tile_unlisted_offers, tile_support}};

}  // namespace affinityprop
