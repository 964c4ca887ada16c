#include <cmath>

#include "bindings.hpp"

namespace affinityprop::bindings {

void bind_extraction(py::module_& module) {
  py::class_<Assignment>(module, "Assignment")
      .def_property_readonly("exemplars", array_member(&Assignment::exemplars))
      .def_property_readonly("labels", array_member(&Assignment::labels))
      .def_property_readonly("similarity", array_member(&Assignment::similarity))
      .def_property_readonly("second_similarity", array_member(&Assignment::second_similarity))
      .def_readonly("net_similarity", &Assignment::net_similarity);

  module.def("exemplars_of", [](const Run& run) { return to_array(exemplars_of(run)); });
  module.def("assign", [](const Problem& problem, const Array<Index>& exemplars) {
    return without_gil([&] { return assign(problem, copy(exemplars)); });
  });
  module.def("medoids", [](const Problem& problem, const Array<Index>& labels) {
    return to_array(without_gil([&] { return medoids(problem, view(labels)); }));
  });
  module.def("run_without_messages", [](std::size_t n) {
    Run run;
    run.converged = true;
    run.evidence = run.self_responsibility = std::vector<double>(n, std::nan(""));
    return run;
  });
  module.def("nearest", [](const Similarity& similarity, const Array<Index>& rows,
                           const Array<Index>& columns, int count, Runtime& runtime) {
    Nearest found =
        without_gil([&] { return nearest(similarity, view(rows), view(columns), count, runtime); });
    const std::vector<py::ssize_t> shape = {rows.size(), count};
    return std::make_pair(to_array(std::move(found.positions)).reshape(shape),
                          to_array(std::move(found.similarities)).reshape(shape));
  });
}

}  // namespace affinityprop::bindings
