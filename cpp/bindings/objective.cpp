#include "bindings.hpp"

namespace affinityprop::bindings {

void bind_objective(py::module_&) {}

}  // namespace affinityprop::bindings
