// Views of NumPy arrays. An array of the wrong type or layout is refused, never copied, so a
// kernel's writes always reach the caller.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <span>
#include <stdexcept>

#include "core/sparse.hpp"
#include "core/views.hpp"

namespace shallownet {

namespace py = pybind11;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// A const T accepts read-only arrays.
template <class T>
T* data_of(py::array& array) {
  if constexpr (std::is_const_v<T>) {
    return static_cast<T*>(array.data());
  } else {
    return static_cast<T*>(array.mutable_data());
  }
}

// A contiguous array of Cell, as items that are each one or more cells.
template <class T, class Cell = std::remove_const_t<T>>
std::span<T> span_of(py::array array) {
  require(py::isinstance<py::array_t<Cell, py::array::c_style>>(array) &&
              array.nbytes() % sizeof(T) == 0,
          "an array has the wrong type or is not contiguous");
  return {data_of<T>(array), static_cast<size_t>(array.nbytes()) / sizeof(T)};
}

template <class T>
MatrixView<T> matrix_of(py::array array) {
  constexpr py::ssize_t kCell = sizeof(T);
  require(py::isinstance<py::array_t<std::remove_const_t<T>>>(array) && array.ndim() == 2,
          "a matrix has the wrong type or shape");
  require(array.size() == 0 || ((array.shape(1) == 1 || array.strides(1) == kCell) &&
                                array.strides(0) >= 0 && array.strides(0) % kCell == 0),
          "a matrix's rows are not contiguous");
  return {data_of<T>(array), static_cast<size_t>(array.shape(0)),
          static_cast<size_t>(array.shape(1)), static_cast<size_t>(array.strides(0) / kCell)};
}

// Indices are signed in NumPy and SciPy. Here a negative one is simply out of range.
inline std::span<const uint32_t> indices_of(const py::array& array) {
  return span_of<const uint32_t, std::int32_t>(array);
}

// From a tuple of offsets, columns and values.
template <class Rows = SparseRows>
Rows sparse_of(const py::tuple& arrays) {
  const Rows rows{span_of<typename decltype(Rows::offsets)::element_type, std::int64_t>(arrays[0]),
                  span_of<typename decltype(Rows::columns)::element_type, std::int32_t>(arrays[1]),
                  span_of<typename decltype(Rows::values)::element_type>(arrays[2])};
  require(!rows.offsets.empty() && rows.offsets.back() <= rows.columns.size() &&
              rows.columns.size() <= rows.values.size(),
          "a sparse matrix's arrays do not match");
  return rows;
}

// `padded` holds `dim` columns of weights and then the padding.
inline Table table_of(const py::array& padded, size_t dim) {
  Matrix matrix = matrix_of<float>(padded);
  require(matrix.columns == round_up(dim, kCacheLineFloats) &&
              reinterpret_cast<std::uintptr_t>(matrix.data) % kCacheLineBytes == 0,
          "a table's rows are not whole cache lines");
  matrix.stride = matrix.columns;
  matrix.columns = dim;
  require(padded.flags() & py::array::c_style, "a table is not contiguous");
  return {matrix};
}

// From a shallownet.engine.tables.Table.
inline Table table_of(const py::object& table) {
  return table_of(table.attr("padded"),
                  static_cast<size_t>(py::array(table.attr("weights")).shape(1)));
}

}  // namespace shallownet
