#include "bindings/rows.hpp"

#include <pybind11/stl.h>

#include "bindings/gil.hpp"
#include "core/dispatch.hpp"

namespace shallownet {

void register_rows(py::module_& module) {
  module.def("feature_moments", [](py::object X, py::array centre, py::array limit,
                                   const Parallel& parallel) {
    const FeatureRows rows = rows_of(X);
    py::array_t<double> sums({kMomentRows, rows.features});
    const Moments moments{span_of<const double>(centre), span_of<const double>(limit),
                          matrix_of<double>(sums)};
    require(((rows.offsets && moments.centre.empty()) || moments.centre.size() == rows.features) &&
                (moments.limit.empty() || moments.limit.size() == rows.features),
            "the lengths differ");
    without_gil([&] { kernels().dense->feature_moments(rows, moments, parallel); });
    return sums;
  });

  module.def("has_repeats", [](py::object X, const Parallel& parallel) {
    const FeatureRows rows = rows_of(X);
    return rows.offsets &&
           without_gil([&] { return kernels().dense->has_repeats(rows, parallel); });
  });

  module.def("gram_matrix", [](py::tuple left, py::object right, const Parallel& parallel) {
    const ScaledRows rows = scaled_rows_of(left);
    const auto table = right.is_none() ? std::nullopt : std::optional(table_of(right));
    require(!table || (table->rows == rows.X.rows && table->columns == rows.X.features),
            "the shapes differ");
    py::array_t<double> gram({rows.X.features, rows.X.features});
    const auto view = matrix_of<double>(gram);
    without_gil([&] { kernels().dense->gram_matrix(rows, table, view, parallel); });
    return gram;
  });

  module.def("project_rows", [](py::tuple scaled, py::object table, py::object offset_table,
                                py::array codes, const Parallel& parallel) {
    const ScaledRows rows = scaled_rows_of(scaled);
    const Table W = table_of(table), offset = table_of(offset_table);
    const auto view = matrix_of<float>(codes);
    require(W.rows == rows.X.features && offset.rows == 1 && offset.columns == W.columns &&
                view.rows == rows.X.rows && view.columns == W.columns,
            "the shapes differ");
    if (view.rows > 0)
      without_gil([&] { kernels().dense->project_rows(rows, W, offset.data, view, parallel); });
  });

  module.def("scatter_product", [](py::tuple rows, py::array shift,
                                   std::tuple<size_t, size_t, uint64_t> batch, py::object W,
                                   py::object Y, bool adds, const Parallel& parallel) {
    const ScatterProduct job{scaled_rows_of(rows),
                             span_of<const float>(shift),
                             {std::get<0>(batch), std::get<1>(batch), std::get<2>(batch)},
                             table_of(W),
                             table_of(Y),
                             adds};
    const size_t d = job.rows.X.features;
    require(job.W.rows == d && job.Y.rows == d && job.Y.columns == job.W.columns &&
                (job.shift.empty() || job.shift.size() == d) && job.batch.index < job.batch.count,
            "the shapes differ");
    return without_gil([&] { return kernels().dense->scatter_product(job, parallel); });
  });

  module.def("mix_tables", [](std::vector<std::pair<py::object, py::object>> pairs, py::array out,
                              bool transposed, const Parallel& parallel) {
    const Matrix result = matrix_of<float>(out);
    const size_t rows = transposed ? result.columns : result.rows;
    const size_t columns = transposed ? result.rows : result.columns;
    std::vector<MixTerm> terms;
    for (const auto& pair : pairs) {
      const auto [table, factor] =
          terms.emplace_back(MixTerm{table_of(pair.first), table_of(pair.second)});
      require(table.rows == rows && factor.columns == columns &&
                  (factor.rows == table.columns || (factor.rows == 1 && table.columns == columns)),
              "the shapes differ");
    }
    require(!terms.empty(), "there is no term");
    without_gil([&] { kernels().dense->mix_tables(terms, result, transposed, parallel); });
  });
}

}  // namespace shallownet
