#include "core/sparse.hpp"

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"

namespace shallownet {

void register_sparse(py::module_& module) {
  module.def("group_by_row", [](py::array rows, py::array columns, py::array values, py::tuple out,
                                const Parallel& parallel) {
    const auto row_view = indices_of(rows), column_view = indices_of(columns);
    const auto value_view = span_of<const float>(values);
    const auto result = sparse_of<MutableSparseRows>(out);
    require(column_view.size() == row_view.size() &&
                (value_view.empty() || value_view.size() == row_view.size()),
            "the lengths differ");
    without_gil([&] { group_by_row(row_view, column_view, value_view, result, parallel); });
  });

  module.def("transpose", [](py::tuple matrix, py::tuple out, const Parallel& parallel) {
    const auto view = sparse_of(matrix);
    const auto result = sparse_of<MutableSparseRows>(out);
    without_gil([&] { transpose(view, result, parallel); });
  });

  module.def("merge_repeats", [](py::tuple matrix, bool add_up, const Parallel& parallel) {
    const auto view = sparse_of<MutableSparseRows>(matrix);
    without_gil([&] { merge_repeats(view, add_up, parallel); });
  });

  using namespace py::literals;
  module.def(
      "cut_into_blocks",
      [](py::tuple matrix, size_t groups, py::array old_rows, py::array new_columns,
         py::array row_groups, py::array column_groups, py::tuple blocks, py::array rows,
         const Parallel& parallel) {
        const auto view = sparse_of(matrix);
        const Grid grid{groups, span_of<const std::int64_t>(old_rows),
                        span_of<const std::int64_t>(new_columns), indices_of(row_groups),
                        indices_of(column_groups)};
        const auto result = sparse_of<MutableSparseRows>(blocks);
        const auto row_view = span_of<uint32_t, std::int32_t>(rows);
        require(grid.old_rows.size() == view.rows() && grid.row_groups.size() == view.rows() &&
                    grid.new_columns.size() == grid.column_groups.size() &&
                    row_view.size() == result.columns.size(),
                "the grid does not match the matrix");
        without_gil([&] { cut_into_blocks(view, grid, result, row_view, parallel); });
      },
      py::kw_only(), "matrix"_a, "groups"_a, "old_rows"_a, "new_columns"_a, "row_groups"_a,
      "column_groups"_a, "blocks"_a, "rows"_a, "parallel"_a);
}

}  // namespace shallownet
