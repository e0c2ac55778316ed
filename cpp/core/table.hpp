// Whole-matrix passes around training, parallel and open to Ctrl-C at any size.
#pragma once

#include <span>

#include "core/parallel.hpp"
#include "core/views.hpp"

namespace shallownet {

// Uniform on [-spread, spread). The values do not depend on the number of threads.
void fill_uniform(Matrix matrix, float spread, uint64_t seed, const Parallel& parallel);

// to[i] = from[rows[i]], for each i whose entry is not negative.
void take_rows(ConstMatrix from, std::span<const std::int64_t> rows, Matrix to,
               const Parallel& parallel);

// The largest absolute value, or NaN if there is one.
float largest_magnitude(ConstMatrix matrix, const Parallel& parallel);

}  // namespace shallownet
