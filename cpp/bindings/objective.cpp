#include "bindings.hpp"

namespace affinityprop::bindings {

void bind_objective(py::module_& module) {
  using Lists = std::shared_ptr<Neighbors>;
  py::register_local_exception<TooFewExemplars>(module, "TooFewExemplars", PyExc_ValueError);
  PYBIND11_NUMPY_DTYPE(Merge, first, second, exemplar, linkage);

  module.def("local_search", [](const Problem& problem, const Array<Index>& start, Lists lists) {
    return to_array(without_gil([&] { return local_search(problem, copy(start), lists); }));
  });
  module.def("local_search_at_count", [](const Problem& problem, const Array<Index>& start,
                                         Index count, double tolerance, Lists lists) {
    CountedExemplars found = without_gil(
        [&] { return local_search_at_count(problem, copy(start), count, tolerance, lists); });
    return std::make_tuple(to_array(std::move(found.exemplars)), found.add_gain, found.drop_loss);
  });
  module.def("escape_local_optimum", [](const Problem& problem, const Array<Index>& start,
                                        Lists lists) {
    return to_array(without_gil([&] { return escape_local_optimum(problem, copy(start), lists); }));
  });
  module.def("upper_bound", [](const Problem& problem, const Array<Index>& exemplars,
                               bool same_count, Lists lists) {
    return without_gil(
        [&] { return relax(problem, copy(exemplars), same_count, lists).upper_bound; });
  });
  module.def("preference_range", [](const Problem& problem, bool exact) {
    const PreferenceRange range = without_gil([&] { return preference_range(problem, exact); });
    return std::make_pair(range.low, range.high);
  });
  module.def("agglomerate", [](const Similarity& similarity, const Array<double>& diagonal,
                               const Array<Index>& labels, Runtime& runtime) {
    return to_array(without_gil(
        [&] { return agglomerate(similarity, view(diagonal), view(labels), runtime); }));
  });
}

}  // namespace affinityprop::bindings
