// Queries by dot product.
#include <algorithm>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "core/dispatch.hpp"

namespace shallownet {
namespace {

PickedRows picked_of(const py::array& matrix, const py::array& rows) {
  const PickedRows picked{matrix_of<const float>(matrix), span_of<const std::int32_t>(rows)};
  const auto size = static_cast<std::int64_t>(picked.matrix.rows);
  require(std::ranges::all_of(picked.rows, [&](std::int32_t row) { return row < size; }),
          "a row index is out of range");
  return picked;
}

py::tuple find(const TopSearch& search, const Parallel& parallel) {
  const auto is_sound = [&, offsets = search.excluded.offsets](size_t row) {
    return row < search.excluded.rows() && offsets[row] <= offsets[row + 1] &&
           offsets[row + 1] <= search.excluded.columns.size();
  };
  require(search.excluded_rows.empty() || (search.excluded_rows.size() == search.queries.rows &&
                                           std::ranges::all_of(search.excluded_rows, is_sound)),
          "the excluded items do not match the queries");
  py::array_t<std::int32_t> found({search.queries.rows, search.n}),
      lengths(static_cast<py::ssize_t>(search.queries.rows));
  py::array_t<float> scores({search.queries.rows, search.n});
  const TopLists lists{span_of<uint32_t, std::int32_t>(found).data(), scores.mutable_data(),
                       span_of<uint32_t, std::int32_t>(lengths).data()};
  without_gil([&] { kernels().top_products(search, lists, parallel); });
  return py::make_tuple(found, scores, lengths);
}

}  // namespace

void register_products(py::module_& module) {
  module.attr("PANEL_ITEMS") = kPanelItems;

  module.def("pair_products", [](py::array left, py::array left_rows, py::array right,
                                 py::array right_rows, const Parallel& parallel) {
    const PickedRows a = picked_of(left, left_rows), b = picked_of(right, right_rows);
    require(a.rows.size() == b.rows.size() && a.matrix.columns == b.matrix.columns,
            "the shapes differ");
    py::array_t<float> products(left_rows.size());
    float* const out = products.mutable_data();
    without_gil([&] { kernels().pair_products(a, b, out, parallel); });
    return products;
  });

  module.def("top_products", [](py::array queries, py::array panels, py::array longest,
                                py::array items, size_t n, py::array denied, py::tuple excluded,
                                py::array excluded_rows, const Parallel& parallel) {
    const TopSearch search{matrix_of<const float>(queries),
                           span_of<const float>(panels),
                           span_of<const float>(longest),
                           indices_of(items),
                           n,
                           indices_of(denied),
                           sparse_of(excluded),
                           span_of<const std::int32_t>(excluded_rows)};
    require(
        search.longest.size() == ceil_div(search.items.size(), kPanelItems) &&
            search.panels.size() == search.longest.size() * kPanelItems * search.queries.columns,
        "the panels do not match the queries");
    return find(search, parallel);
  });

  py::enum_<Metric>(module, "Metric")
      .value("DOT", Metric::kDot)
      .value("COSINE", Metric::kCosine)
      .value("EUCLIDEAN", Metric::kEuclidean);

  module.def("top_rows", [](py::array queries, py::array matrix, py::array items, Metric metric,
                            py::array centre, size_t n, py::tuple excluded, py::array excluded_rows,
                            const Parallel& parallel) {
    const TopSearch search{matrix_of<const float>(queries),
                           {},
                           {},
                           indices_of(items),
                           n,
                           {},
                           sparse_of(excluded),
                           span_of<const std::int32_t>(excluded_rows),
                           matrix_of<const float>(matrix),
                           metric,
                           span_of<const float>(centre)};
    const size_t dim = search.rows.columns;
    require(
        search.queries.columns == dim + (metric == Metric::kEuclidean) &&
            search.centre.size() == dim &&
            std::ranges::adjacent_find(search.items, std::greater_equal()) == search.items.end() &&
            (search.items.empty() || search.items.back() < search.rows.rows),
        "the rows do not match the queries");
    return find(search, parallel);
  });
}

}  // namespace shallownet
