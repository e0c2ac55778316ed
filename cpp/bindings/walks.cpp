#include "bindings/walks.hpp"

#include "bindings/gil.hpp"

namespace shallownet {

void register_walks(py::module_& module) {
  module.def("prepare_walks", [](py::tuple arrays, const Parallel& parallel) {
    const SparseRows graph = sparse_of(arrays);
    py::array_t<uint32_t> cells({graph.columns.size(), size_t{2}});
    py::array_t<double> totals(static_cast<py::ssize_t>(graph.rows()));
    const auto cell_view = span_of<AliasCell, uint32_t>(cells);
    const auto total_view = span_of<double>(totals);
    without_gil([&] { prepare_walks(graph, cell_view, total_view, parallel); });
    return py::make_tuple(cells, totals);
  });

  module.def("generate_walks", [](py::object object, uint64_t seed, size_t first, size_t count,
                                  const Parallel& parallel) {
    const Walks walks = walks_of(object);
    py::array_t<std::int32_t> nodes({count, walks.length});
    uint32_t* const out = span_of<uint32_t, std::int32_t>(nodes).data();
    without_gil([&] {
      parallel_ranges(parallel, count, ceil_div(2560, walks.length), [&](size_t begin, size_t end) {
        generate_walks(walks, seed, first + begin, end - begin, out + begin * walks.length);
      });
    });
    return nodes;
  });
}

}  // namespace shallownet
