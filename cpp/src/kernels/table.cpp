// Compiled once for each instruction set. The table is the only symbol that leaves the object.

#include "kernels/columns.hpp"
#include "kernels/dense_rows.hpp"
#include "kernels/distances.hpp"
#include "kernels/groups.hpp"
#include "kernels/matrix_rows.hpp"
#include "kernels/tiles.hpp"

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
const Kernels AFFINITYPROP_TABLE = {
    AFFINITYPROP_NAME,
    typed<float>,
    typed<double>,
    screen,
    find_within,
    keep_smallest,
    tally_tile,
    update_diagonal,
    take_pages,
    add_pages,
    {open, choose, tracked_offers, tracked_support, find_listed, catch_up},
    {Tiles<2>::table, Tiles<3>::table}};

}  // namespace affinityprop
