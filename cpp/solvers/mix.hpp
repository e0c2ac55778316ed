#pragma once

#include "simd/product.hpp"
#include "simd/transpose.hpp"

namespace shallownet::SN_ISA {

// result = the sum of the terms, or its transpose. It may be one of their tables.
inline void mix_tables(std::span<const MixTerm> terms, Matrix result, bool transposed,
                       const Parallel& parallel) {
  constexpr size_t kBlock = 48;
  const size_t rows = terms[0].table.rows, width = terms[0].factor.stride;
  const size_t columns = terms[0].factor.columns;
  const size_t grain = kBlock * ((size_t{1} << 17) / (width * terms[0].table.stride) + 1);
  run_workers(parallel, ceil_div(rows, grain), [&](Worker& worker) {
    const AlignedFloats block(kBlock * width);
    float* const sums = block.data();
    while (const auto task = worker.next_task()) {
      const size_t end = std::min(rows, (*task + 1) * grain);
      for (size_t first = *task * grain; first < end; first += kBlock) {
        const size_t count = std::min(kBlock, end - first);
        std::fill_n(sums, count * width, 0.0f);
        for (const auto& [table, factor] : terms) {
          if (factor.rows == table.columns) {
            add_product({table.row(first), count, table.stride, 1}, padded(factor), sums, width);
            continue;
          }
          for (size_t i = 0; i < count; ++i) {
            for (size_t j = 0; j < width; j += kLanes)
              add_to(sums + i * width + j, load(table.row(first + i) + j) * load(factor.data + j));
          }
        }
        if (transposed) {
          transpose({sums, count, columns, width}, result.data + first, result.stride);
        } else {
          for (size_t i = 0; i < count; ++i)
            std::copy_n(sums + i * width, columns, result.row(first + i));
        }
      }
    }
  });
}

}  // namespace shallownet::SN_ISA
