// What every family shares: dispatch, threads, tables, sampling and losses.
#include <pybind11/functional.h>
#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "core/alias.hpp"
#include "core/dispatch.hpp"
#include "core/table.hpp"

namespace shallownet {

void register_engine(py::module_& module) {
  module.attr("COMPILER") = __VERSION__;
  module.attr("THREADING") = threading_backend();
  module.attr("CACHE_LINE_BYTES") = kCacheLineBytes;
  module.def("supported_isas", supported_isas);
  module.def("active_isa", active_isa);
  module.def("use_isa", use_isa);
  module.def("openmp_limit", openmp_limit);
  module.def("set_openmp_limit", set_openmp_limit);

  py::class_<Parallel>(module, "Parallel").def(py::init<size_t, std::function<void(double)>>());

  module.def("fill_uniform",
             [](py::array matrix, float spread, uint64_t seed, const Parallel& parallel) {
               const auto view = matrix_of<float>(matrix);
               without_gil([&] { fill_uniform(view, spread, seed, parallel); });
             });
  module.def("take_rows",
             [](py::array from, py::array rows, py::array to, const Parallel& parallel) {
               const auto source = matrix_of<const float>(from);
               const auto indices = span_of<const std::int64_t>(rows);
               const auto destination = matrix_of<float>(to);
               require(indices.size() == destination.rows && source.columns == destination.columns,
                       "the shapes differ");
               without_gil([&] { take_rows(source, indices, destination, parallel); });
             });
  module.def("largest_magnitude", [](py::array matrix, const Parallel& parallel) {
    const auto view = matrix_of<const float>(matrix);
    return without_gil([&] { return largest_magnitude(view, parallel); });
  });

  module.def("alias_table", [](py::array weights) {
    py::array_t<uint32_t> cells({weights.size(), py::ssize_t{2}});
    build_alias_table(span_of<const double>(weights), span_of<AliasCell, uint32_t>(cells));
    return cells;
  });

  module.def("loss_names",
             [] { return std::vector(kernels().losses.begin(), kernels().losses.end()); });
  module.def("judge_target", [](std::string_view loss, py::array scores, size_t target) {
    const auto view = matrix_of<float>(scores);
    require(view.stride == view.columns && target < view.columns, "bad scores or target");
    return kernels().judge_target(loss, view, target);
  });
  module.def("judge_labels", [](std::string_view loss, py::array scores, size_t observed,
                                std::vector<float> labels) {
    const auto view = span_of<float>(scores);
    require(observed > 0 && observed <= std::min(view.size(), kMaxObserved), "bad observed");
    labels.resize(view.size() + kCacheLineFloats);
    return kernels().judge_labels(loss, view, observed, labels);
  });
}

}  // namespace shallownet
