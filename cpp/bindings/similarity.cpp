#include "affinityprop/coordinates.hpp"
#include "affinityprop/edge_list.hpp"
#include "affinityprop/sets.hpp"
#include "affinityprop/sparse_points.hpp"
#include "affinityprop/strings.hpp"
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

using Shape = std::pair<std::int64_t, std::int64_t>;

SparseView sparse_view(const Array<std::int64_t>& offsets, const Array<Index>& indices,
                       const Array<double>& values, Shape shape) {
  return {shape.first, shape.second, view(offsets), view(indices), view(values)};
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
      "from_condensed",
      [](const py::array_t<T, py::array::c_style>& values, Runtime& runtime,
         double distance_power) {
        const Span<T> pairs = {values.data(), static_cast<std::size_t>(values.size())};
        return borrowing(
            without_gil([&] { return from_condensed(pairs, runtime, distance_power); }), values);
      },
      py::arg("values").noconvert(), py::arg("runtime"), py::arg("distance_power"));
  module.def(
      "from_matrix",
      [](const py::array_t<T, 0>& matrix, Runtime& runtime, double distance_power,
         MatrixForm::Triangle triangle) {
        const MatrixForm form = {distance_power, triangle};
        const MatrixView<T> view = matrix_view(matrix);
        return borrowing(without_gil([&] { return from_matrix(view, runtime, form); }), matrix);
      },
      py::arg("matrix").noconvert(), py::arg("runtime"), py::arg("distance_power"),
      py::arg("triangle"));
  module.def(
      "from_customers_by_sites",
      [](const py::array_t<T, 0>& matrix, Runtime& runtime, double distance_power) {
        const MatrixView<T> view = matrix_view(matrix);
        return borrowing(
            without_gil([&] { return from_customers_by_sites(view, runtime, distance_power); }),
            matrix);
      },
      py::arg("matrix").noconvert(), py::arg("runtime"), py::arg("distance_power"));
}

SimilarityPtr from_callable(Index size, std::function<Array<double>(py::array, py::array)> call,
                            const Array<Index>& first_equal) {
  return from_function(
      size,
      [call = std::move(call)](Indices rows, Indices columns, double* out) {
        const py::gil_scoped_acquire held;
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

  py::enum_<MatrixForm::Triangle>(module, "Triangle")
      .value("whole", MatrixForm::whole)
      .value("lower", MatrixForm::lower)
      .value("upper", MatrixForm::upper);

  py::class_<Similarity, SimilarityPtr>(module, "Similarity", py::dynamic_attr())
      .def("__len__", &Similarity::size)
      .def("block", &block)
      .def("compared_rows", [](const Similarity& self) { return to_array(compared_rows(self)); })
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
         const Array<double>& values, Shape shape, double distance_power) {
        const SparseView graph = sparse_view(offsets, indices, values, shape);
        return borrowing(without_gil([&] { return from_graph(graph, distance_power); }),
                         py::make_tuple(offsets, indices, values));
      },
      py::arg("offsets").noconvert(), py::arg("indices").noconvert(), py::arg("values").noconvert(),
      py::arg("shape"), py::arg("distance_power"));
  module.def("from_sparse_points", [](const Array<std::int64_t>& offsets,
                                      const Array<Index>& indices, const Array<double>& values,
                                      Shape shape, Runtime& runtime, Metric metric, double power) {
    const SparseView rows = sparse_view(offsets, indices, values, shape);
    return without_gil([&] { return from_sparse_points(rows, runtime, metric, power); });
  });
  module.def("from_sets", [](const Array<std::int64_t>& offsets, const Array<Index>& indices,
                             const Array<double>& values, Shape shape, Runtime& runtime,
                             double divisor, double power) {
    const SparseView sets = sparse_view(offsets, indices, values, shape);
    return without_gil([&] { return from_sets(sets, runtime, {divisor, power}); });
  });
  module.def("from_bits", [](const py::array_t<std::uint8_t, 0>& bits, Runtime& runtime,
                             double divisor, double power) {
    const MatrixView<std::uint8_t> rows = matrix_view(bits);
    return without_gil([&] { return from_bits(rows, runtime, {divisor, power}); });
  });
  module.def("from_strings",
             [](const Array<std::int64_t>& offsets, const Array<std::uint32_t>& code_points,
                Runtime& runtime, double power) {
               return without_gil(
                   [&] { return from_strings(view(offsets), view(code_points), runtime, power); });
             });
  module.def("from_function", &from_callable);
}

}  // namespace affinityprop::bindings
