// Views of arrays that Python owns.
#pragma once

#include <cstddef>
#include <cstdint>

namespace shallownet {

using std::size_t;
using std::uint32_t;
using std::uint64_t;

inline constexpr size_t kCacheLineBytes = 64;
inline constexpr size_t kCacheLineFloats = kCacheLineBytes / sizeof(float);
// About how many stay in one core's own cache.
inline constexpr size_t kCachedFloats = 1 << 16;

constexpr size_t ceil_div(size_t value, size_t unit) { return (value + unit - 1) / unit; }
constexpr size_t round_up(size_t value, size_t unit) { return ceil_div(value, unit) * unit; }

// An odd number of cache lines, so that the cells of a column do not compete for a few cache sets.
constexpr size_t spread_stride(size_t columns) {
  return (ceil_div(columns, kCacheLineFloats) | 1) * kCacheLineFloats;
}

template <class T>
struct MatrixView {
  T* data;
  size_t rows;
  size_t columns;
  size_t stride;  // in elements

  T* row(size_t index) const { return data + index * stride; }
};

using Matrix = MatrixView<float>;
using ConstMatrix = MatrixView<const float>;

// Weights in training. Each row starts a cache line and is padded with zeros to the end of its
// last one, so kernels work in whole vectors and no two rows share a line.
struct Table : Matrix {};

inline ConstMatrix padded(Table table) {
  return {table.data, table.rows, table.stride, table.stride};
}

}  // namespace shallownet
