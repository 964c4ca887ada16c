#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace affinityprop::bindings;
  module.doc() = "The C++ core. Private: its names may change in any release.";
  bind_runtime(module);
  bind_similarity(module);
  bind_cluster(module);
  bind_objective(module);
  bind_rows(module);
}
