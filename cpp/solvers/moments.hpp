#pragma once

#include "sources/feature_rows.hpp"

namespace shallownet::SN_ISA {

// Fills the sums that kMomentRows describes, in double precision. NaN in X shows in them. The bits
// depend only on the number of threads.
inline void feature_moments(const FeatureRows& X, const Moments& moments,
                            const Parallel& parallel) {
  const size_t d = X.features, cells = row_start(X, X.rows) - row_start(X, 0);
  // Sparse rows keep a feature's sums together, dense ones keep each kind of sum together.
  const size_t parts =
      parallel.threads_for((X.offsets ? cells : X.rows * d) / std::max<size_t>(16 * d, 1 << 17));
  const size_t feature_step = X.offsets ? kMomentRows : 1, kind_step = X.offsets ? 1 : d;
  std::vector<std::vector<double>> partial(parts);
  run_workers(parallel, parts, [&](Worker& worker) {
    while (const auto part = worker.next_task()) {
      partial[*part].resize(kMomentRows * d);
      double* const sums = partial[*part].data();
      const double* const limit = moments.limit.empty() ? nullptr : moments.limit.data();
      const auto add = [](double* own, size_t step, double x, double centre) {
        own[0] += x != 0;
        own[step] += x * x;
        own[2 * step] = std::max(own[2 * step], x * x);
        own[3 * step] += x - centre;
        own[4 * step] += (x - centre) * (x - centre);
      };
      const size_t end = X.rows * (*part + 1) / parts;
      for (size_t row = X.rows * *part / parts; row < end; ++row) {
        if (row % 64 == 0 && worker.cancelled()) return;
        with_values(X, [&](const auto* values) {
          const size_t first = row_start(X, row);
          const auto value = [&](size_t at, size_t j) {
            return limit ? std::clamp<double>(values[at], -limit[j], limit[j]) : values[at];
          };
          if (X.offsets) {
            for (size_t at = first, stop = row_start(X, row + 1); at < stop; ++at) {
              const size_t j = index_at(X, X.columns, at);
              add(sums + j * kMomentRows, 1, value(at, j),
                  moments.centre.empty() ? 0 : moments.centre[j]);
            }
          } else {
            const double* const centre = moments.centre.data();
            SN_INDEPENDENT
            for (size_t j = 0; j < d; ++j) add(sums + j, d, value(first + j, j), centre[j]);
          }
        });
      }
    }
  });
  parallel_ranges(parallel, d, 1 << 14, [&](size_t begin, size_t end) {
    for (size_t kind = 0; kind < kMomentRows; ++kind) {
      for (size_t j = begin; j < end; ++j) {
        double total = 0;
        for (const auto& sums : partial) {
          const double own = sums[j * feature_step + kind * kind_step];
          total = kind == 2 ? std::max(total, own) : total + own;
        }
        moments.sums.row(kind)[j] = total;
      }
    }
  });
}

}  // namespace shallownet::SN_ISA
