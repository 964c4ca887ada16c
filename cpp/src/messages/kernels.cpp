#include "messages/column_kernels.hpp"
#include "messages/dense/dense_kernels.hpp"
#include "messages/group_kernels.hpp"
#include "messages/tiles/tile_kernels.hpp"

namespace affinityprop {
namespace {

template <class T>
constexpr DenseKernels<T> dense = {update_availabilities<T>, update_responsibilities<T>};

}  // namespace

const MessageKernels AFFINITYPROP_THIS_SET(message_kernels) = {
    {dense<float>, dense<double>},
    update_diagonal,
    take_pages,
    add_pages,
    {open, choose, tracked_offers, tracked_support, find_listed, catch_up},
    {Tiles<2>::table, Tiles<3>::table}};

}  // namespace affinityprop
