// The product of two matrices, handed to the caller while it is still in the registers.
#pragma once

#include "simd/tile.hpp"

namespace shallownet::SN_ISA {

// The left matrix. Its cell (i, k) is row[i][k * step], so it may be a transpose.
struct LeftRows {
  const float* const* row;
  size_t count;
  size_t step = 1;

  SN_INLINE const float* start(size_t i) const { return row[i]; }
};

// A left matrix whose cell (i, k) is data[i * row_step + k * step].
struct Strided {
  const float* data;
  size_t count;
  size_t row_step;
  size_t step;

  SN_INLINE const float* start(size_t i) const { return data + i * row_step; }
};

// Where the right matrix may have cells that are not zero.
enum class Shape { kFull, kLower, kUpper };

// A product is fastest with a multiple of this many rows.
inline constexpr size_t kProductRows = 6;

namespace detail {

template <Shape S, class Left, class Use>
struct ProductTile {
  Left a;
  ConstMatrix b;
  Use& use;

  template <size_t R, size_t C>
  SN_INLINE void run(size_t i, size_t j) const {
    Vec sums[R][C] = {};
    const size_t begin = S == Shape::kLower ? std::min(b.rows, j * kLanes) : 0;
    const size_t end = S == Shape::kUpper ? std::min(b.rows, (j + C) * kLanes) : b.rows;
    const float* right = b.row(begin) + j * kLanes;
    SN_PRAGMA(GCC unroll 2)
    for (size_t at = begin * a.step; at != end * a.step; at += a.step, right += b.stride) {
      Vec parts[C];
      SN_UNROLL
      for (size_t c = 0; c < C; ++c) parts[c] = load(right + c * kLanes);
      SN_UNROLL
      for (size_t r = 0; r < R; ++r) {
        SN_UNROLL
        for (size_t c = 0; c < C; ++c) sums[r][c] += a.start(i + r)[at] * parts[c];
      }
    }
    SN_UNROLL
    for (size_t r = 0; r < R; ++r) {
      SN_UNROLL
      for (size_t c = 0; c < C; ++c) use(i + r, (j + c) * kLanes, sums[r][c]);
    }
  }
};

}  // namespace detail

// Calls use(i, j, cells) with the cells (i, j .. j + kLanes - 1) of A B, for all of them. B's
// columns are a multiple of kLanes.
template <Shape S = Shape::kFull, class Left = LeftRows, class Use>
SN_INLINE void multiply(Left a, ConstMatrix b, Use use) {
  detail::for_each_tile<kProductRows, SN_VECTOR_REGISTERS / 8, 8>(
      detail::ProductTile<S, Left, Use>{a, b, use}, a.count, b.columns / kLanes);
}

// total += A B, where the rows of the total are `stride` apart.
__attribute__((noinline)) inline void add_product(Strided a, ConstMatrix b, float* total,
                                                  size_t stride) {
  multiply(a, b, [=](size_t i, size_t j, Vec cells) { add_to(total + i * stride + j, cells); });
}

}  // namespace shallownet::SN_ISA
