// The rows of the caller's matrix, as the kernels take them.
#pragma once

#include <span>

#include "core/views.hpp"

namespace shallownet {

enum class ValueType { kFloat, kDouble, kByte };

// The caller's X, dense or in compressed sparse rows, in the types that it came in.
struct FeatureRows {
  size_t rows;
  size_t features;
  const void* values;
  ValueType type;
  size_t stride;        // of a dense matrix, in cells
  const void* offsets;  // null for a dense matrix
  const void* columns;
  bool wide_indices;
};

// A kernel sees (x - centre) * scale. The centre needs a scale, and is of floats unless the values
// are doubles.
struct ScaledRows {
  FeatureRows X;
  const void* centre;            // may be null
  std::span<const float> scale;  // may be empty
};

// Sums for each feature, in five rows: how many values are not zero, the sum of their squares, the
// largest square, and the sums of (value - centre) and of its square.
inline constexpr size_t kMomentRows = 5;

struct Moments {
  std::span<const double> centre;  // optional for sparse rows, whose sums cover the stored values
  std::span<const double> limit;   // values are clipped to this size; none for no limit
  MatrixView<double> sums;
};

}  // namespace shallownet
