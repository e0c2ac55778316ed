#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "core/dispatch.hpp"

namespace shallownet {
namespace {

Table square_of(const py::array& padded) {
  return table_of(padded, static_cast<size_t>(padded.shape(0)));
}

}  // namespace

void register_least_squares(py::module_& module) {
  module.def("cholesky", [](py::array G, py::array L, py::array inverse, const Parallel& parallel) {
    const Table whole = square_of(G), lower = square_of(L), inverted = square_of(inverse);
    require(lower.rows == whole.rows && inverted.rows == whole.rows, "the shapes differ");
    const ConstMatrix given{whole.data, whole.rows, whole.columns, whole.stride};
    without_gil([&] { kernels().cholesky(given, lower, inverted, parallel); });
  });

  module.def("whiten", [](py::array Y, py::array T, py::array Z, const Parallel& parallel) {
    const Table upper = square_of(T), from = table_of(Y, upper.rows), to = table_of(Z, upper.rows);
    require(from.rows <= to.rows, "the result has too little room");
    without_gil([&] { kernels().whiten(from, upper, to, parallel); });
  });

  using namespace py::literals;
  module.def(
      "solve_least_squares",
      [](py::array X, py::array Z, py::array L, py::array inverse, py::tuple entries, float alpha,
         size_t steps, const Parallel& parallel) {
        const size_t dim = square_of(L).rows;
        const LeastSquares problem{table_of(X, dim),
                                   table_of(Z, dim),
                                   square_of(L),
                                   square_of(inverse),
                                   sparse_of(entries),
                                   alpha,
                                   steps};
        require(problem.entries.rows() == problem.X.rows && problem.inverse.rows == dim,
                "the shapes differ");
        return without_gil([&] { return kernels().solve_least_squares(problem, parallel); });
      },
      py::kw_only(), "X"_a, "Z"_a, "L"_a, "inverse"_a, "entries"_a, "alpha"_a, "steps"_a,
      "parallel"_a);
}

}  // namespace shallownet
