#pragma once

#include "simd/product.hpp"

namespace shallownet::SN_ISA {

// gram = Y^T Y, with a row for each column of Y. The bits depend only on the number of threads.
inline void gram_matrix(Table Y, Table gram, const Parallel& parallel) {
  const size_t dim = Y.columns, width = Y.stride;
  // A slice stays in the cache while it is multiplied, and is short enough to sum in floats.
  const size_t slice = std::max<size_t>(64, 6144 / width);
  const size_t parts = parallel.threads_for(Y.rows / std::max<size_t>(dim, 1024));
  std::vector<std::vector<double>> totals(parts);
  run_workers(parallel, parts, [&](Worker& worker) {
    constexpr size_t kSlicesPerCarry = 32;
    const AlignedFloats recent(dim * width);
    const float* columns[kProductRows];
    while (const auto part = worker.next_task()) {
      std::vector<double>& total = totals[*part];
      total.resize(dim * width);
      const size_t end = Y.rows * (*part + 1) / parts;
      for (size_t row = Y.rows * *part / parts, done = 1; row < end && !worker.cancelled();
           row += slice, ++done) {
        // Only the lower triangle, and what its tiles overlap.
        for (size_t first = 0; first < dim; first += kProductRows) {
          const size_t count = std::min(kProductRows, dim - first);
          for (size_t i = 0; i < count; ++i) columns[i] = Y.row(row) + first + i;
          const ConstMatrix right{Y.row(row), std::min(slice, end - row),
                                  round_up(first + count, kCacheLineFloats), width};
          multiply({columns, count, width}, right, [&](size_t i, size_t j, Vec cells) {
            add_to(recent.data() + (first + i) * width + j, cells);
          });
        }
        if (done % kSlicesPerCarry != 0 && row + slice < end) continue;
        for (size_t at = 0; at < total.size(); ++at)
          total[at] += std::exchange(recent.data()[at], 0);
      }
    }
  });
  for (size_t i = 0; i < dim; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      double cell = 0;
      for (const auto& total : totals) cell += total[i * width + j];
      gram.row(i)[j] = gram.row(j)[i] = static_cast<float>(cell);
    }
  }
}

}  // namespace shallownet::SN_ISA
