#include "bindings.hpp"

namespace affinityprop::bindings {

void bind_runtime(py::module_& module) {
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const MemoryLimitError& limit) {
      py::set_error(PyExc_MemoryError, limit.what());
    } catch (const std::bad_alloc&) {
      py::set_error(PyExc_MemoryError,
                    "the system refused this run more memory. To need less, leave engine at its "
                    "default, use a higher preference, or pass candidates.");
    }
  });

  py::class_<Runtime, std::shared_ptr<Runtime>>(module, "Runtime")
      .def(py::init([](int threads, double max_memory, std::function<void()> tick) {
             return std::make_shared<Runtime>(threads, max_memory, [tick = std::move(tick)] {
               const py::gil_scoped_acquire held;
               if (PyErr_CheckSignals() != 0) throw py::error_already_set();
               if (tick) tick();
             });
           }),
           py::arg("threads"), py::arg("max_memory"), py::arg("tick") = py::none())
      .def("watch_process", &Runtime::watch_process)
      .def("require_room", &Runtime::require_room)
      .def_property_readonly("threads", &Runtime::threads)
      .def_property_readonly("reserved", &Runtime::reserved);

  module.def("instruction_sets", &instruction_sets);
  module.def("instruction_set", &instruction_set);
  module.def("use_instruction_set", &use_instruction_set);
}

}  // namespace affinityprop::bindings
