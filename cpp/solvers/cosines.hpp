#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

// cosines[i] = x . d / |x| for each row x and a unit direction d; 0 for a zero row.
// Memory is the limit here, so the norms come free and none need be stored.
inline void cosines(ConstMatrix rows, const float* direction, float* cosines,
                    const Parallel& parallel) {
  const size_t whole = rows.columns / kLanes * kLanes;
  parallel_ranges(parallel, rows.rows, rows_per_task(rows.columns), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      const float* const x = rows.row(i);
      Vec dots{}, squares{};
      for (size_t at = 0; at < whole; at += kLanes) {
        dots += load(x + at) * load(direction + at);
        squares += load(x + at) * load(x + at);
      }
      const Quad sums = sum_each(dots, squares, dots, squares);
      double dot = sums[0], square = sums[1];
      // Sums near the ends of float's range are redone in double.
      const bool trusted = square > 1e-25 && square < 1e35;
      if (!trusted) dot = square = 0;
      for (size_t at = trusted ? whole : 0; at < rows.columns; ++at) {
        dot += double{x[at]} * direction[at];
        square += double{x[at]} * x[at];
      }
      cosines[i] =
          square > 0 ? static_cast<float>(std::clamp(dot / std::sqrt(square), -1.0, 1.0)) : 0;
    }
  });
}

}  // namespace shallownet::SN_ISA
