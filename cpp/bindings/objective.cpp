#include "bindings.hpp"

namespace affinityprop::bindings {

void bind_objective(py::module_& module) {
  module.def("nearest", [](const Similarity& similarity, const Array<Index>& rows,
                           const Array<Index>& columns, int count, Runtime& runtime) {
    Nearest found =
        without_gil([&] { return nearest(similarity, view(rows), view(columns), count, runtime); });
    const std::vector<py::ssize_t> shape = {rows.size(), count};
    return std::make_pair(to_array(std::move(found.positions)).reshape(shape),
                          to_array(std::move(found.similarities)).reshape(shape));
  });
  module.def("membership", [](const Similarity& similarity, const Array<Index>& rows,
                              const Array<Index>& exemplars, const Array<Index>& labels,
                              Runtime& runtime) {
    Membership found = without_gil(
        [&] { return membership(similarity, view(rows), view(exemplars), view(labels), runtime); });
    return std::make_tuple(to_array(std::move(found.labels)), to_array(std::move(found.similarity)),
                           to_array(std::move(found.second_similarity)));
  });
  module.def("self_similarity", [](const Similarity& similarity, Runtime& runtime) {
    return to_array(without_gil([&] { return self_similarity(similarity, runtime); }));
  });
  module.def("preference_range",
             [](const SimilarityPtr& source, bool exact, const std::shared_ptr<Runtime>& runtime) {
               const PreferenceRange range = without_gil([&] {
                 return preference_range(
                     {source, std::vector<double>(source->size()), {}, {}, runtime}, exact);
               });
               return std::make_pair(range.low, range.high);
             });
  PYBIND11_NUMPY_DTYPE(Merge, first, second, exemplar, linkage);
  module.def(
      "agglomerate", [](const Similarity& similarity, const Array<double>& diagonal,
                        const Array<Index>& labels, Runtime& runtime, const Array<Index>& barred) {
        return to_array(without_gil([&] {
          return agglomerate(similarity, view(diagonal), view(labels), runtime, view(barred));
        }));
      });
}

}  // namespace affinityprop::bindings
