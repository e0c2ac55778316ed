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
      const auto add = [](double* own, double x, double centre) {
        own[0] += x != 0 ? 1.0 : 0.0;
        own[1] += x * x;
        own[2] = own[2] < x * x ? x * x : own[2];
        own[3] += x - centre;
        own[4] += (x - centre) * (x - centre);
      };
      const auto value = [&](double x, size_t j) {
        return limit ? std::clamp(x, -limit[j], limit[j]) : x;
      };
      const size_t end = X.rows * (*part + 1) / parts;
      const auto add_rows = [&]<size_t R>(const auto* values, size_t row) {
        const double* const centre = moments.centre.data();
        SN_INDEPENDENT
        for (size_t j = 0; j < d; ++j) {
          double own[kMomentRows];
          SN_UNROLL
          for (size_t kind = 0; kind < kMomentRows; ++kind) own[kind] = sums[kind * d + j];
          SN_UNROLL
          for (size_t r = 0; r < R; ++r) {
            const double x = values[(row + r) * X.stride + j];
            add(own, R == 1 ? value(x, j) : x, centre[j]);
          }
          SN_UNROLL
          for (size_t kind = 0; kind < kMomentRows; ++kind) sums[kind * d + j] = own[kind];
        }
      };
      for (size_t row = X.rows * *part / parts, done = 0; row < end; ++done) {
        if (done % 64 == 0 && worker.cancelled()) return;
        with_values(X, [&](const auto* values) {
          if (X.offsets) {
            for (size_t at = row_start(X, row), stop = row_start(X, ++row); at < stop; ++at) {
              const size_t j = index_at(X, X.columns, at);
              add(sums + j * kMomentRows, value(values[at], j),
                  moments.centre.empty() ? 0 : moments.centre[j]);
            }
          } else if (row + 4 <= end && !limit) {
            // Several rows at once spare most of the loads and stores of the sums.
            add_rows.template operator()<4>(values, std::exchange(row, row + 4));
          } else {
            add_rows.template operator()<1>(values, row++);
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

// Whether a row of a sparse matrix stores a cell twice.
inline bool has_repeats(const FeatureRows& X, const Parallel& parallel) {
  const size_t parts =
      parallel.threads_for(row_start(X, X.rows) / std::max<size_t>(X.features, 1 << 17));
  std::atomic<bool> found = false;
  run_workers(parallel, parts, [&](Worker& worker) {
    std::vector<std::uint8_t> stored;
    while (const auto part = worker.next_task()) {
      for (size_t row = X.rows * *part / parts; row < X.rows * (*part + 1) / parts; ++row) {
        if (row % 64 == 0 && worker.cancelled()) return;
        const size_t first = row_start(X, row), stop = row_start(X, row + 1);
        const auto rises = [&](const auto* columns) {
          unsigned falls = 0;
          for (size_t at = first + 1; at < stop; ++at) falls |= columns[at] <= columns[at - 1];
          return !falls;
        };
        if (X.wide_indices ? rises(static_cast<const uint64_t*>(X.columns))
                           : rises(static_cast<const uint32_t*>(X.columns)))
          continue;
        stored.resize(X.features);
        for (size_t at = first; at < stop; ++at) {
          if (std::exchange(stored[index_at(X, X.columns, at)], 1)) found = true;
        }
        for (size_t at = first; at < stop; ++at) stored[index_at(X, X.columns, at)] = 0;
      }
    }
  });
  return found;
}

}  // namespace shallownet::SN_ISA
