#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

// L L^T = G, and the inverse of L, in double precision. Both get only their lower triangles. If G
// is not positive definite, they are not finite.
//
// Gaussian elimination turns [G | I] into [L^T | L^-1], a few rows at a time.
inline void cholesky(ConstMatrix G, Matrix L, Matrix inverse, const Parallel& parallel) {
  typedef double Doubles __attribute__((vector_size(SN_VECTOR_BYTES), aligned(8)));
  constexpr size_t kRows = 4, kHalf = kLanes / 2;
  const size_t n = G.rows, stride = (round_up(2 * n + kLanes + kRows, 8) | 8);
  // Row i has L^T from column i on, and L^-1 up to column n + i.
  std::vector<double> cells(round_up(n, kRows) * stride);
  parallel_ranges({1, parallel.poll}, n, kRows, [&](size_t first, size_t end) {
    double* const rows = &cells[first * stride];
    for (size_t j = first; j < n + first; j += kLanes) {
      Doubles sums[kRows][2] = {};
      for (size_t k = j > n ? j - n : 0; k < first; ++k) {
        const double* const above = &cells[k * stride];
        SN_UNROLL
        for (size_t at = 0; at < 2 * kRows; ++at) {
          sums[at / 2][at % 2] -=
              above[first + at / 2] * *reinterpret_cast<const Doubles*>(above + j + at % 2 * kHalf);
        }
      }
      SN_UNROLL
      for (size_t r = 0; r < kRows; ++r)
        std::memcpy(rows + r * stride + j, sums[r], sizeof sums[r]);
    }
    for (size_t i = first; i < end; ++i) {
      double* const row = &cells[i * stride];
      for (size_t j = i; j < n; ++j) row[j] += G.row(i)[j];
      row[n + i] = 1;
      for (size_t k = first; k < i; ++k) {
        const double* const above = &cells[k * stride];
        const double factor = above[i];
        for (size_t j = i; j <= n + k; ++j) row[j] -= factor * above[j];
      }
      const double shrink = 1 / std::sqrt(row[i]);
      for (size_t j = i; j <= n + i; ++j) row[j] *= shrink;
      for (size_t j = i; j < n; ++j) L.row(j)[i] = static_cast<float>(row[j]);
      for (size_t j = 0; j <= i; ++j) inverse.row(i)[j] = static_cast<float>(row[n + j]);
    }
  });
}

}  // namespace shallownet::SN_ISA
