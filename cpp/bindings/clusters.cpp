#include <algorithm>

#include "bindings/gil.hpp"
#include "bindings/rows.hpp"
#include "core/dispatch.hpp"

namespace shallownet {
namespace {

std::span<uint32_t> labels_of(const py::array& array, size_t rows, size_t clusters) {
  const auto labels = span_of<uint32_t, std::int32_t>(array);
  require(labels.size() == rows &&
              std::ranges::all_of(
                  labels, [&](uint32_t label) { return label < clusters || label == kNoCluster; }),
          "the labels do not match the rows");
  return labels;
}

}  // namespace

void register_clusters(py::module_& module) {
  using namespace py::literals;
  module.def(
      "assign_rows",
      [](py::tuple scaled, py::array centres, py::array squares, py::object panels,
         py::array drifts, py::array labels, py::array upper, py::array lower,
         const Parallel& parallel) {
        const ScaledRows rows = scaled_rows_of(scaled);
        const size_t n = rows.X.rows, d = rows.X.features,
                     k = static_cast<size_t>(centres.shape(0));
        const Assignment job{rows,
                             matrix_of<const double>(centres),
                             span_of<const double>(squares),
                             table_of(panels),
                             span_of<const float>(drifts),
                             labels_of(labels, n, k),
                             span_of<float>(upper),
                             matrix_of<float>(lower)};
        const size_t groups = ceil_div(k, job.panels.stride);
        require(
            n > 0 && k > 0 && rows.centre && job.centres.columns == d && job.squares.size() == k &&
                job.drifts.size() == k && job.panels.rows == groups * d && job.upper.size() == n &&
                (job.lower.rows == 0 ||
                 (job.lower.rows == n && job.lower.columns == round_up(groups, kCacheLineFloats))),
            "the shapes differ");
        without_gil([&] { kernels().dense->assign_rows(job, parallel); });
      },
      py::kw_only(), "rows"_a, "centres"_a, "squares"_a, "panels"_a, "drifts"_a, "labels"_a,
      "upper"_a, "lower"_a, "parallel"_a);

  module.def("move_rows", [](py::tuple scaled, py::array weights, py::array before, py::array after,
                             py::array sums, const Parallel& parallel) {
    const ScaledRows rows = scaled_rows_of(scaled);
    const auto view = matrix_of<double>(sums);
    const size_t n = rows.X.rows;
    const ClusterSums job{span_of<const float>(weights), labels_of(before, n, view.rows),
                          labels_of(after, n, view.rows), view};
    require(n > 0 && rows.centre && view.columns > rows.X.features &&
                (job.weights.empty() || job.weights.size() == n),
            "the shapes differ");
    return without_gil([&] { return kernels().dense->move_rows(rows, job, parallel); });
  });

  module.def("inertia", [](py::tuple scaled, py::array weights, py::array centres, py::array labels,
                           const Parallel& parallel) {
    const ScaledRows rows = scaled_rows_of(scaled);
    const auto weight_view = span_of<const float>(weights);
    const auto view = matrix_of<const double>(centres);
    const auto own = labels_of(labels, rows.X.rows, view.rows);
    require(rows.X.rows > 0 && rows.centre && view.columns == rows.X.features &&
                std::ranges::count(own, kNoCluster) == 0 &&
                (weight_view.empty() || weight_view.size() == own.size()),
            "the shapes differ");
    return without_gil(
        [&] { return kernels().dense->inertia(rows, weight_view, view, own, parallel); });
  });

  module.def("choose_seeds", [](py::tuple scaled, py::array weights, py::ssize_t count,
                                uint64_t seed, const Parallel& parallel) {
    const ScaledRows rows = scaled_rows_of(scaled);
    const auto weight_view = span_of<const float>(weights);
    require(rows.X.rows > 0 && rows.centre && weight_view.size() == rows.X.rows,
            "the lengths differ");
    py::array_t<std::int32_t> seeds(count);
    const auto view = span_of<uint32_t, std::int32_t>(seeds);
    without_gil([&] { kernels().dense->choose_seeds(rows, weight_view, seed, view, parallel); });
    return seeds;
  });
}

}  // namespace shallownet
