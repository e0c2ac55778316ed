#pragma once

#include "bindings/arrays.hpp"
#include "graphs/walks.hpp"

namespace shallownet {

// From a shallownet.graphs.walks.Walks.
inline Walks walks_of(const py::object& object) {
  const py::tuple arrays = object.attr("graph");
  const Walks walks{{span_of<const uint64_t, std::int64_t>(arrays[0]), indices_of(arrays[1]),
                     span_of<const float>(arrays[2])},
                    span_of<const AliasCell, uint32_t>(object.attr("cells")),
                    span_of<const double>(object.attr("totals")),
                    object.attr("symmetric").cast<bool>(),
                    object.attr("p").cast<double>(),
                    object.attr("q").cast<double>(),
                    object.attr("length").cast<size_t>(),
                    object.attr("rounds").cast<size_t>()};
  const SparseRows& graph = walks.graph;
  require(graph.offsets.size() > 1 && graph.offsets.back() == graph.columns.size() &&
              walks.length > 0 &&
              (graph.values.empty() ||
               (graph.values.size() == graph.columns.size() &&
                walks.cells.size() == graph.columns.size() && walks.totals.size() == graph.rows())),
          "the graph's arrays do not match");
  return walks;
}

}  // namespace shallownet
