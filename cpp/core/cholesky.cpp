#include "core/cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace shallownet {

// Gaussian elimination turns [G | I] into [L^T | L^-1].
void cholesky(ConstMatrix G, Matrix L, Matrix inverse, const Parallel& parallel) {
  const size_t n = G.rows;
  // Row i has L^T from column i on, and L^-1 up to column n + i.
  std::vector<double> cells(2 * n * n);
  parallel_ranges({1, parallel.poll}, n, 1, [&](size_t i, size_t) {
    double* const row = &cells[2 * n * i];
    std::copy_n(G.row(i) + i, n - i, row + i);
    row[n + i] = 1;
    for (size_t k = 0; k < i; ++k) {
      const double* const above = &cells[2 * n * k];
      const double factor = above[i];
      for (size_t j = i; j <= n + k; ++j) row[j] -= factor * above[j];
    }
    const double shrink = 1 / std::sqrt(row[i]);
    for (size_t j = i; j <= n + i; ++j) row[j] *= shrink;
    for (size_t j = i; j < n; ++j) L.row(j)[i] = static_cast<float>(row[j]);
    for (size_t j = 0; j <= i; ++j) inverse.row(i)[j] = static_cast<float>(row[n + j]);
  });
}

}  // namespace shallownet
