#pragma once

// Giving up and taking the GIL, and Python callables as std::function. pybind11's own means abort
// the process if Python exits while a daemon thread is in the core.

#include <pybind11/pybind11.h>

#include <chrono>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

namespace affinityprop::bindings {

namespace py = pybind11;

/// Runs a call of Python's C API. Before 3.14, an exiting Python ends any other thread that asks
/// for the GIL by unwinding its stack, which C++ does not survive. Such a thread stops here.
template <class Call>
void enter_python(Call&& call) {
  struct Trap {
    ~Trap() {
      while (is_set) std::this_thread::sleep_for(std::chrono::hours(1));
    }
    volatile bool is_set = true;
  } trap;
  call();
  trap.is_set = false;
}

/// Releases the GIL while it lives. It also serves in `py::call_guard`.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()), outer_(std::exchange(innermost, state_)) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    enter_python([&] { PyEval_RestoreThread(state_); });
    innermost = outer_;
  }

 private:
  friend class WithGil;
  static inline thread_local PyThreadState* innermost = nullptr;
  PyThreadState *state_, *outer_;
};

/// Holds the GIL while it lives.
class WithGil {
 public:
  WithGil() : released_(std::exchange(WithoutGil::innermost, nullptr)) {
    enter_python([&] {
      // PyGILState_Ensure would crash once the interpreter is gone.
      if (released_ && !Py_IsInitialized()) {
        PyEval_RestoreThread(released_);
        PyEval_SaveThread();
      }
      state_ = PyGILState_Ensure();
    });
  }
  WithGil(const WithGil&) = delete;
  ~WithGil() {
    PyGILState_Release(state_);
    WithoutGil::innermost = released_;
  }

 private:
  PyThreadState* released_;
  PyGILState_STATE state_;
};

template <class Call>
auto without_gil(Call&& call) {
  const WithoutGil released;
  return call();
}

template <class Call>
auto with_gil(Call&& call) {
  const WithGil held;
  return call();
}

}  // namespace affinityprop::bindings

/// The function may be called, copied and dropped without the GIL. None gives an empty one.
template <class Result, class... Arguments>
struct pybind11::detail::type_caster<std::function<Result(Arguments...)>> {
  PYBIND11_TYPE_CASTER(std::function<Result(Arguments...)>, const_name("collections.abc.Callable"));

  bool load(handle source, bool) {
    using namespace affinityprop::bindings;
    if (source.is_none()) return true;
    if (!PyCallable_Check(source.ptr())) return false;
    const std::shared_ptr<PyObject> callable(source.inc_ref().ptr(), [](PyObject* held) {
      with_gil([&] { enter_python([&] { Py_DECREF(held); }); });
    });
    value = [callable](Arguments... arguments) {
      const WithGil held;
      const tuple packed = pybind11::make_tuple(std::forward<Arguments>(arguments)...);
      PyObject* result = nullptr;
      enter_python([&] { result = PyObject_CallObject(callable.get(), packed.ptr()); });
      if (!result) throw error_already_set();
      return reinterpret_steal<object>(result).cast<Result>();
    };
    return true;
  }
};
