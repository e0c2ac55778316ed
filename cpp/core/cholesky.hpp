// For a small matrix between two parallel loops. LAPACK would wake BLAS's threads, which go on
// spinning and take the cores from the next loop.
#pragma once

#include "core/parallel.hpp"
#include "core/views.hpp"

namespace shallownet {

// Writes the lower triangles of L and of its inverse, where L L^T = G. G is positive definite.
void cholesky(ConstMatrix G, Matrix L, Matrix inverse, const Parallel& parallel);

}  // namespace shallownet
