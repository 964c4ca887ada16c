// Compiled once for each instruction set. The table is the only symbol that leaves the object.

#include "kernels/distances.hpp"
#include "kernels/matrix_rows.hpp"
#include "kernels/messages.hpp"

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
const Kernels AFFINITYPROP_TABLE = {AFFINITYPROP_NAME, typed<float>,  typed<double>, screen,
                                    find_within,       keep_smallest, tally_tile,    scan_prefix,
                                    add_support};

}  // namespace affinityprop
