// Views of the caller's X.
#pragma once

#include "bindings/arrays.hpp"
#include "kernels/rows.hpp"

namespace shallownet {

template <class Narrow, class Wide>
std::pair<const void*, size_t> either_span(const py::array& array, bool wide) {
  if (wide) return {span_of<const Wide>(array).data(), array.size()};
  return {span_of<const Narrow>(array).data(), array.size()};
}

// From a NumPy matrix or a SciPy CSR one whose indices have been checked.
inline FeatureRows rows_of(const py::object& X) {
  const auto shape = X.attr("shape").cast<std::pair<size_t, size_t>>();
  const size_t rows = shape.first, features = shape.second;
  if (py::isinstance<py::array>(X)) {
    const auto dense = [&](auto view, ValueType type) {
      return FeatureRows{rows, features, view.data, type, view.stride, nullptr, nullptr, false};
    };
    if (py::isinstance<py::array_t<double>>(X))
      return dense(matrix_of<const double>(X), ValueType::kDouble);
    if (py::isinstance<py::array_t<float>>(X))
      return dense(matrix_of<const float>(X), ValueType::kFloat);
    return dense(matrix_of<const std::uint8_t>(X), ValueType::kByte);
  }
  const py::array values = X.attr("data"), columns = X.attr("indices"), offsets = X.attr("indptr");
  const bool doubles = values.itemsize() == 8, wide = columns.itemsize() == 8;
  require(static_cast<size_t>(offsets.size()) == rows + 1, "the offsets do not match the rows");
  return {rows,
          features,
          either_span<float, double>(values, doubles).first,
          doubles ? ValueType::kDouble : ValueType::kFloat,
          0,
          either_span<std::int32_t, std::int64_t>(offsets, wide).first,
          either_span<std::int32_t, std::int64_t>(columns, wide).first,
          wide};
}

inline ScaledRows scaled_rows_of(const py::object& X, const py::array& centre,
                                 const py::array& scale) {
  ScaledRows rows{rows_of(X), nullptr, span_of<const float>(scale)};
  const size_t d = rows.X.features;
  if (centre.size() > 0)
    rows.centre = either_span<float, double>(centre, rows.X.type == ValueType::kDouble).first;
  require((!rows.centre || (static_cast<size_t>(centre.size()) == d && !rows.scale.empty())) &&
              (rows.scale.empty() || rows.scale.size() >= d),
          "the centre or the scale does not match the features");
  return rows;
}

// From a shallownet.engine.rows.Rows.
inline ScaledRows scaled_rows_of(const py::tuple& rows) {
  return scaled_rows_of(rows[0], rows[1], rows[2]);
}

}  // namespace shallownet
