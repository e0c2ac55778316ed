#pragma once

#include <Python.h>

#include "core/parallel.hpp"

namespace shallownet {

// Releases the GIL for its lifetime. pybind11's own guard aborts the process if a daemon thread
// returns from a kernel while the interpreter shuts down.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;

  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      wait_for_process_exit();
    }
  }

 private:
  PyThreadState* const state_ = PyEval_SaveThread();
};

template <class Work>
auto without_gil(Work&& work) {
  const WithoutGil released;
  return work();
}

}  // namespace shallownet
