#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

// products[k] = left row left_rows[k] . right row right_rows[k], or 0 if either index is negative.
inline void pair_products(PickedRows left, PickedRows right, float* products,
                          const Parallel& parallel) {
  constexpr size_t kLookAhead = 8;
  const size_t dim = left.matrix.columns;
  const auto row = [](const PickedRows& picked, size_t k) {
    return picked.matrix.row(static_cast<size_t>(std::max(picked.rows[k], 0)));
  };
  parallel_ranges(parallel, left.rows.size(), rows_per_task(dim), [&](size_t begin, size_t end) {
    for (size_t k = begin; k < end; ++k) {
      for (size_t at = 0; k + kLookAhead < end && at < dim; at += kCacheLineFloats) {
        __builtin_prefetch(row(left, k + kLookAhead) + at);
        __builtin_prefetch(row(right, k + kLookAhead) + at);
      }
      const bool known = left.rows[k] >= 0 && right.rows[k] >= 0;
      products[k] = known ? dot(row(left, k), row(right, k), dim) : 0;
    }
  });
}

}  // namespace shallownet::SN_ISA
