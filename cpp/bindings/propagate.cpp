#include "bindings.hpp"

namespace affinityprop::bindings {
namespace {

void bind_problem(py::module_& module) {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> unreachable;
  unreachable.call_once_and_store_result([&] {
    return py::exception<UnreachablePoint>(module, "UnreachablePoint", PyExc_ValueError);
  });
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const UnreachablePoint& found) {
      py::set_error(unreachable.get_stored(), py::int_(found.point));
    }
  });

  py::class_<Problem>(module, "Problem")
      .def(py::init([](SimilarityPtr similarity, const Array<double>& preferences,
                       const Array<double>& weights, const Array<Index>& tie_ranks,
                       std::shared_ptr<Runtime> runtime) {
             return Problem(std::move(similarity), copy(preferences), copy(weights),
                            copy(tie_ranks), std::move(runtime));
           }),
           py::keep_alive<1, 2>());

  py::class_<Neighbors, std::shared_ptr<Neighbors>>(module, "Neighbors")
      .def(py::init([](const Problem& problem, int first_length) {
             return without_gil([&] { return std::make_shared<Neighbors>(problem, first_length); });
           }),
           py::arg("problem"), py::arg("first_length") = 0, py::keep_alive<1, 2>())
      .def_property_readonly("bytes", &Neighbors::bytes);
}

void bind_options(py::module_& module) {
  py::enum_<Engine>(module, "Engine")
      .value("auto", Engine::automatic)
      .value("dense", Engine::dense)
      .value("pruned", Engine::pruned);
  py::enum_<Convergence>(module, "Convergence")
      .value("auto", Convergence::automatic)
      .value("exemplars", Convergence::exemplars)
      .value("criterion", Convergence::criterion);
  py::class_<Progress>(module, "Progress")
      .def_readonly("iteration", &Progress::iteration)
      .def_readonly("n_exemplars", &Progress::n_exemplars)
      .def_readonly("n_changed", &Progress::n_changed)
      .def_readonly("damping", &Progress::damping)
      .def_readonly("stable", &Progress::stable)
      .def_readonly("window", &Progress::window);
  py::class_<Options>(module, "Options")
      .def(py::init<std::optional<double>, Convergence, std::optional<int>, std::optional<int>,
                    double, std::uint64_t, Engine, bool, std::function<bool(const Progress&)>>());
}

}  // namespace

void bind_propagate(py::module_& module) {
  bind_problem(module);
  bind_options(module);

  PYBIND11_NUMPY_DTYPE(Progress, iteration, n_exemplars, n_changed, damping, stable, window);
  py::class_<Run>(module, "Run")
      .def_readonly("converged", &Run::converged)
      .def_readonly("oscillated", &Run::oscillated)
      .def_property_readonly("history", array_member(&Run::history))
      .def_property_readonly("evidence", array_member(&Run::evidence))
      .def_property_readonly("self_responsibility", array_member(&Run::self_responsibility))
      .def_property_readonly("responsibility", array_member(&Run::responsibility))
      .def_property_readonly("availability", array_member(&Run::availability));

  module.def(
      "propagate",
      py::overload_cast<const Problem&, const Options&, std::shared_ptr<Neighbors>>(&propagate),
      py::call_guard<WithoutGil>());
}

}  // namespace affinityprop::bindings
