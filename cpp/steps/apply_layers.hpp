#pragma once

#include "sources/feature_rows.hpp"
#include "steps/layers.hpp"

namespace shallownet::SN_ISA {

// The outputs of the layers for each row. NaN counts as 0.
inline void apply_layers(std::span<const Layer> layers, const ScaledRows& rows, Matrix outputs,
                         const Parallel& parallel) {
  const size_t n = rows.X.rows, d = rows.X.features;
  size_t widest = d;
  for (const Layer& layer : layers) widest = std::max(widest, layer.units);
  const size_t batch = std::min<size_t>(n, widest > kCachedFloats ? 16 : 128);
  run_workers(parallel, ceil_div(n, batch), [&](Worker& worker) {
    const Levels levels(layers, batch, false);
    const Grid &inputs = levels.examples[0], &last = levels.values.back();
    LayerStep step(layers, levels, worker, false);
    RowReader reader(rows);
    while (const auto task = worker.next_task()) {
      const size_t begin = *task * batch, count = std::min(batch, n - begin);
      step.start(count, std::nullopt);
      for (size_t i = 0; i < count; ++i) {
        float* const x = inputs.row(i);
        reader.read_densely(begin + i, x);
        for (size_t j = 0; j < d; j += kLanes) store(x + j, zero_if_nan(load(x + j)));
      }
      step.by_unit(inputs, 0, count, d, levels.values[0]);
      step.forward([&](size_t first, size_t units) {
        transpose({last.row(first), units, count, last.stride}, outputs.row(begin) + first,
                  outputs.stride);
      });
    }
  });
}

}  // namespace shallownet::SN_ISA
