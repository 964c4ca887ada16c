#include <pybind11/stl.h>
#include "affinityprop/edge_list.hpp"

#include "affinityprop/sparse_points.hpp"
#include "bindings.hpp"

namespace affinityprop::bindings {
namespace {

template <class T>
MatrixView<T> matrix_view(const py::array_t<T, 0>& array) {
  constexpr auto item = static_cast<py::ssize_t>(sizeof(T));
  if (array.ndim() != 2 || !array.attr("flags").attr("aligned").template cast<bool>()) {
    throw py::value_error("data must be an aligned two-dimensional array");
  }
  return {array.data(), array.shape(0), array.shape(1), array.strides(0) / item,
          array.strides(1) / item};
}

/// The source, holding on to what it borrows. (py::keep_alive<0, N> crashes on a failed overload.)
py::object borrowing(SimilarityPtr source, py::handle owner) {
  py::object result = py::cast(std::move(source));
  result.attr("_borrowed") = owner;
  return result;
}

/// Sources borrow their arrays, so none may be converted on the way in.
template <class T>
void bind_dense_sources(py::module_& module) {
  module.def(
      "from_points",
      [](const py::array_t<T, 0>& points, Runtime& runtime, Metric metric, double power) {
        const MatrixView<T> view = matrix_view(points);
        return borrowing(without_gil([&] { return from_points(view, runtime, metric, power); }),
                         points);
      },
      py::arg("points").noconvert(), py::arg("runtime"), py::arg("metric"), py::arg("power"));
  module.def(
      "from_matrix",
      [](const py::array_t<T, 0>& matrix, Runtime& runtime, double distance_power, int triangle) {
        const MatrixForm form = {distance_power, static_cast<MatrixForm::Triangle>(triangle)};
        const MatrixView<T> view = matrix_view(matrix);
        return borrowing(without_gil([&] { return from_matrix(view, runtime, form); }), matrix);
      },
      py::arg("matrix").noconvert(), py::arg("runtime"), py::arg("distance_power") = 0.0,
      py::arg("triangle") = 0);
}

SimilarityPtr from_callable(Index size, std::function<Array<double>(py::array, py::array)> call,
                            const Array<Index>& first_equal) {
  return from_function(
      size,
      [call = std::move(call)](Indices rows, Indices columns, double* out) {
        const py::gil_scoped_acquire acquire;
        const Array<double> values = call(Array<Index>(rows.size(), rows.data()),
                                          Array<Index>(columns.size(), columns.data()));
        if (static_cast<std::size_t>(values.size()) != rows.size() * columns.size()) {
          throw py::value_error("a block of similarities has the wrong size");
        }
        std::copy_n(values.data(), values.size(), out);
      },
      copy(first_equal));
}

py::array block(const Similarity& similarity, const Array<Index>& rows,
                const Array<Index>& columns) {
  for (Indices points : {view(rows), view(columns)}) {
    for (Index point : points) {
      if (point < 0 || point >= similarity.size()) throw py::index_error("point out of range");
    }
  }
  Array<double> values({rows.size(), columns.size()});
  double* const out = values.mutable_data();
  if (values.size()) without_gil([&] { similarity.block(view(rows), view(columns), out); });
  return std::move(values);
}

}  // namespace

void bind_similarity(py::module_& module) {
  py::enum_<Metric>(module, "Metric")
      .value("euclidean", Metric::euclidean)
      .value("manhattan", Metric::manhattan)
      .value("cosine", Metric::cosine)
      .value("correlation", Metric::correlation)
      .value("great_circle", Metric::great_circle);

  py::class_<Similarity, SimilarityPtr>(module, "Similarity", py::dynamic_attr())
      .def("__len__", &Similarity::size)
      .def("block", &block)
      .def("select",
           [](const Similarity& self, const Array<Index>& points) {
             return borrowing(without_gil([&] { return self.select(view(points)); }),
                              py::cast(&self));
           })
      .def("locality_order",
           [](const Similarity& self, Runtime& runtime) {
             return to_array(without_gil([&] { return locality_order(self, runtime); }));
           })
      .def("diagonal",
           [](const Similarity& self, Runtime& runtime) {
             return to_array(without_gil([&] { return self.diagonal(runtime); }));
           })
      .def("copies", [](const Similarity& self, Runtime& runtime) {
        Copies copies = without_gil([&] { return self.copies(runtime); });
        return std::make_pair(to_array(std::move(copies.first)),
                              to_array(std::move(copies.similarity)));
      });

  module.def("graph_of_pairs", [](const Array<Index>& rows, const Array<Index>& columns,
                                  const Array<double>& values, Index size, bool directed,
                                  Runtime& runtime) {
    SparseRows graph = without_gil([&] {
      return graph_of_pairs(view(rows), view(columns), view(values), size, directed, runtime);
    });
    return py::make_tuple(to_array(std::move(graph.offsets)), to_array(std::move(graph.indices)),
                          to_array(std::move(graph.values)));
  });

  bind_dense_sources<double>(module);
  bind_dense_sources<float>(module);
  module.def(
      "from_graph",
      [](const Array<std::int64_t>& offsets, const Array<Index>& indices,
         const Array<double>& values, std::pair<std::int64_t, std::int64_t> shape) {
        const SparseView graph = {shape.first, shape.second, view(offsets), view(indices),
                                  view(values)};
        return borrowing(without_gil([&] { return from_graph(graph); }),
                         py::make_tuple(offsets, indices, values));
      },
      py::arg("offsets").noconvert(), py::arg("indices").noconvert(), py::arg("values").noconvert(),
      py::arg("shape"));
  module.def("from_sparse_points", [](const Array<std::int64_t>& offsets,
                                      const Array<Index>& indices, const Array<double>& values,
                                      std::pair<std::int64_t, std::int64_t> shape, Metric metric,
                                      double power, std::variant<bool, Runtime*> last) {
    Runtime unlimited;
    Runtime& runtime = last.index() ? *std::get<1>(last) : unlimited;
    if (!last.index() && std::get<0>(last)) metric = Metric::correlation;
    const SparseView rows = {shape.first, shape.second, view(offsets), view(indices), view(values)};
    return without_gil([&] { return from_sparse_points(rows, runtime, metric, power); });
  });
  module.def("from_function", &from_callable);

  module.def("quantile", [](const Similarity& similarity, double q, const Array<double>& weights,
                            const Array<double>& diagonal, std::uint64_t seed, Runtime& runtime) {
    if (diagonal.size() > weights.size()) throw py::value_error("diagonal is too long");
    std::vector<WeightedValue> extra(diagonal.size());
    for (std::size_t i = 0; i < extra.size(); ++i) {
      extra[i] = {view(diagonal)[i], view(weights)[i] * view(weights)[i]};
    }
    return without_gil(
        [&] { return quantile(similarity, q, view(weights), extra, seed, runtime); });
  });
}

}  // namespace affinityprop::bindings
