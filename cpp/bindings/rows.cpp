#include "bindings.hpp"

namespace affinityprop::bindings {

void bind_rows(py::module_&) {}

}  // namespace affinityprop::bindings
