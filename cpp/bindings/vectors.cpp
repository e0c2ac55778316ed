#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "core/dispatch.hpp"
#include "text/vector_lines.hpp"

namespace shallownet {

void register_vectors(py::module_& module) {
  module.def(
      "nearest", [](py::array matrix, py::array direction, size_t n, const Parallel& parallel) {
        const auto rows = matrix_of<const float>(matrix);
        const auto unit = span_of<const float>(direction);
        require(unit.size() == rows.columns, "the direction has the wrong length");
        py::list matches;
        for (const Match match :
             without_gil([&] { return kernels().nearest(rows, unit.data(), n, parallel); })) {
          matches.append(py::make_tuple(match.row, match.score));
        }
        return matches;
      });

  module.def("parse_vector_lines", [](std::string_view text, size_t dim, const Parallel& parallel) {
    const VectorLines lines = without_gil([&] { return parse_vector_lines(text, dim, parallel); });
    const py::bytes values(reinterpret_cast<const char*>(lines.values.data()),
                           lines.values.size() * sizeof(float));
    return py::make_tuple(lines.keys, values, lines.bad_line);
  });

  module.def("format_vector_lines", [](const std::vector<std::string>& keys, py::array matrix,
                                       const Parallel& parallel) {
    const auto rows = matrix_of<const float>(matrix);
    require(keys.size() == rows.rows, "there must be one key for each row");
    return py::bytes(without_gil([&] { return format_vector_lines(keys, rows, parallel); }));
  });
}

}  // namespace shallownet
