#pragma once

#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "affinityprop/affinityprop.hpp"

namespace affinityprop::bindings {

namespace py = pybind11;

template <class Call>
auto without_gil(Call&& call) {
  const py::gil_scoped_release released;
  return call();
}

/// A vector argument, converted to T if it is not that already.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
Span<T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::vector<T> copy(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

/// Hands the vector's storage to NumPy.
template <class T>
py::array_t<T> to_array(std::vector<T> values) {
  auto* owned = new std::vector<T>(std::move(values));
  const py::capsule owner(owned, [](void* held) { delete static_cast<std::vector<T>*>(held); });
  return py::array_t<T>(static_cast<py::ssize_t>(owned->size()), owned->data(), owner);
}

void bind_runtime(py::module_& module);
void bind_similarity(py::module_& module);
void bind_cluster(py::module_& module);
void bind_objective(py::module_& module);
void bind_rows(py::module_& module);

}  // namespace affinityprop::bindings
