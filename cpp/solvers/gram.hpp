#pragma once

#include "sources/row_block.hpp"

namespace shallownet::SN_ISA {

// gram = Z^T Z for the scaled rows Z, or Z^T R for a `right` table R that makes it symmetric. The
// bits depend only on the number of threads.
inline void gram_matrix(const ScaledRows& rows, std::optional<Table> right, MatrixView<double> gram,
                        const Parallel& parallel) {
  const size_t n = rows.X.rows, dim = rows.X.features, width = round_up(dim, kCacheLineFloats);
  const size_t parts = parallel.threads_for(n / std::max<size_t>(dim, 1024));
  std::vector<std::vector<double>> totals(parts);
  run_workers(parallel, parts, [&](Worker& worker) {
    // So many slices are still few enough to sum in floats.
    constexpr size_t kSlicesPerCarry = 32;
    // A panel of a slice's columns stays in the cache while it is multiplied.
    constexpr size_t kSlice = 128, kPanel = 192;
    RowBlock slice(rows, kSlice);
    const AlignedFloats recent(dim * width);
    while (const auto part = worker.next_task()) {
      std::vector<double>& total = totals[*part];
      total.resize(dim * width);
      const size_t end = n * (*part + 1) / parts;
      for (size_t row = n * *part / parts, done = 1; row < end; row += slice.count(), ++done) {
        slice.read(row, end);
        const ConstMatrix Z = slice.view();
        // Only the lower triangle, and what its tiles overlap.
        for (size_t left = 0; left < dim; left += kPanel) {
          if (worker.cancelled()) return;
          for (size_t first = left; first < dim; first += kProductRows) {
            const size_t count = std::min(kProductRows, dim - first);
            add_product({Z.data + first, count, 1, Z.stride},
                        {(right ? right->row(row) : Z.data) + left, Z.rows,
                         std::min(kPanel, round_up(first + count, kLanes) - left),
                         right ? right->stride : Z.stride},
                        recent.data() + first * width + left, width);
          }
        }
        if (done % kSlicesPerCarry != 0 && row + Z.rows < end) continue;
        for (size_t i = 0; i < dim; ++i) {
          for (size_t at = i * width; at <= i * width + i; ++at)
            total[at] += std::exchange(recent.data()[at], 0);
        }
      }
    }
  });
  parallel_ranges(parallel, dim, rows_per_task(dim), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      for (size_t j = 0; j <= i; ++j) {
        double cell = 0;
        for (const auto& total : totals) cell += total[i * width + j];
        gram.row(i)[j] = gram.row(j)[i] = cell;
      }
    }
  });
}

}  // namespace shallownet::SN_ISA
