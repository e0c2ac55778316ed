#pragma once

#include "simd/math.hpp"
#include "solvers/row_products.hpp"
#include "sources/precise_cells.hpp"

namespace shallownet::SN_ISA {

// For each scaled row z: exp(-|z - c|^2) for each centre c, times any mixer.
inline void radial_features(const ScaledRows& rows, const RadialBasis& basis, Matrix out,
                            const Parallel& parallel) {
  const size_t n = rows.X.rows, m = basis.centres.columns, width = basis.centres.stride;
  constexpr float kFarOut = 50, kLeastExponent = -25;
  const size_t grain = std::min<size_t>(n, 96);
  run_workers(parallel, ceil_div(n, grain), [&](Worker& worker) {
    detail::SparseProjector sparse(rows, basis.centres);
    std::optional<RowBlock> block;
    if (!rows.X.offsets) block.emplace(rows, grain);
    const size_t mixed_width = basis.mixer ? basis.mixer->stride : 0;
    const AlignedFloats features(grain * width), mixed(grain * mixed_width), zeros(mixed_width);
    while (const auto task = worker.next_task()) {
      const size_t end = std::min(n, (*task + 1) * grain);
      for (size_t first = *task * grain, count; first < end; first += count) {
        count = end - first;
        if (block) {
          block->read(first, end);
          count = block->count();
          detail::project_block(block->view(), basis.centres, basis.offsets, features.data());
        }
        for (size_t i = 0; i < count; ++i) {
          float* const cells = features.data() + i * width;
          if (!block) std::copy_n(basis.offsets, width, cells);
          const float square =
              block ? dot(block->view().row(i), block->view().row(i), rows.X.features)
                    : sparse.add(first + i, cells).square;
          for (size_t j = 0; j < width; j += kLanes) add_to(cells + j, splat(-square));
          // Far from the origin, the product has lost the distances to the centres nearby.
          for (size_t j = 0; j < m && square > kFarOut; ++j) {
            if (cells[j] < kLeastExponent - 1e-4f * square) continue;
            const double own =
                squared_distance(rows, first + i, basis.exact.row(j), basis.squares[j]);
            cells[j] = static_cast<float>(-own * rows.scale[0] * rows.scale[0]);
          }
          // NaN or infinity in the row shows in all its features.
          for (size_t j = 0; j < width; j += kLanes) {
            const Vec exponent = min(load(cells + j), Vec{});
            store(cells + j,
                  where(exponent > kLeastExponent, exp_nonpositive(exponent)) + 0 * square);
          }
        }
        if (basis.mixer) {
          detail::project_block({features.data(), count, m, width}, *basis.mixer, zeros.data(),
                                mixed.data(), basis.triangular);
        }
        for (size_t i = 0; i < count; ++i) {
          const float* const result =
              basis.mixer ? mixed.data() + i * mixed_width : features.data() + i * width;
          std::copy_n(result, out.columns, out.row(first + i));
        }
      }
    }
  });
}

}  // namespace shallownet::SN_ISA
