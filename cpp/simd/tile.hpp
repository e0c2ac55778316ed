// Products of a few rows that lie anywhere in memory, cut into tiles that fit the registers.
// Every `width` is a multiple of kLanes.
#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

struct Rows {
  float* const* row;
  size_t count;
};

// A small matrix, or its transpose.
struct Coefficients {
  const float* data;
  size_t row_step;
  size_t column_step;

  float operator()(size_t i, size_t j) const { return data[i * row_step + j * column_step]; }
};

namespace detail {

// A tile keeps kTileRows x kTileColumns vectors in registers and streams along the rows, so no
// dimension leaves a remainder. Six columns hold a target and five negatives.
inline constexpr size_t kTileRows = SN_VECTOR_REGISTERS / 8;
inline constexpr size_t kTileColumns = 6;

// Calls tile.run<R, C>(i, j), where C is `columns`.
template <size_t R, size_t C, class Tile>
SN_INLINE void run_narrow_tile(const Tile& tile, size_t i, size_t j, size_t columns) {
  if constexpr (C > 0) {
    if (columns == C) return tile.template run<R, C>(i, j);
    run_narrow_tile<R, C - 1>(tile, i, j, columns);
  }
}

// Covers rows i .. rows - 1 with tiles of R rows, and what is left with lower ones.
template <size_t R = kTileRows, class Tile>
SN_INLINE void for_each_tile(const Tile& tile, size_t rows, size_t columns, size_t i = 0) {
  for (; i + R <= rows; i += R) {
    size_t j = 0;
    for (; j + kTileColumns <= columns; j += kTileColumns) tile.template run<R, kTileColumns>(i, j);
    run_narrow_tile<R, kTileColumns - 1>(tile, i, j, columns - j);
  }
  if constexpr (R > 1) for_each_tile<R / 2>(tile, rows, columns, i);
}

struct DotTile {
  Rows a, b;
  size_t width;
  float* products;

  template <size_t R, size_t C>
  SN_INLINE void run(size_t i, size_t j) const {
    Vec sums[R][round_up(C, 4)] = {};
    for (size_t at = 0; at < width; at += kLanes) {
      SN_UNROLL
      for (size_t c = 0; c < C; ++c) {
        const Vec right = load(b.row[j + c] + at);
        SN_UNROLL
        for (size_t r = 0; r < R; ++r) sums[r][c] += load(a.row[i + r] + at) * right;
      }
    }
    SN_UNROLL
    for (size_t r = 0; r < R; ++r) {
      SN_UNROLL
      for (size_t c = 0; c < C; c += 4) {
        const Quad four = sum_each(sums[r][c], sums[r][c + 1], sums[r][c + 2], sums[r][c + 3]);
        std::memcpy(products + (i + r) * b.count + j + c, &four,
                    (C - c < 4 ? C - c : 4) * sizeof(float));
      }
    }
  }
};

struct CombinationTile {
  Rows to;
  Coefficients weights;
  Rows from;
  size_t width;

  template <size_t R, size_t C>
  SN_INLINE void run(size_t i, size_t j) const {
    Vec weight[R][C];
    SN_UNROLL
    for (size_t r = 0; r < R; ++r) {
      SN_UNROLL
      for (size_t c = 0; c < C; ++c) weight[r][c] = splat(weights(i + r, j + c));
    }
    for (size_t at = 0; at < width; at += kLanes) {
      Vec change[R];
      SN_UNROLL
      for (size_t c = 0; c < C; ++c) {
        const Vec term = load(from.row[j + c] + at);
        SN_UNROLL
        for (size_t r = 0; r < R; ++r) {
          change[r] = c == 0 ? weight[r][c] * term : change[r] + weight[r][c] * term;
        }
      }
      // Each row is read only after the one before is written, as the two may be the same.
      SN_UNROLL
      for (size_t r = 0; r < R; ++r)
        store(to.row[i + r] + at, load(to.row[i + r] + at) + change[r]);
    }
  }
};

}  // namespace detail

// products[i * b.count + j] = a[i] . b[j]
inline void dot_products(Rows a, Rows b, size_t width, float* products) {
  detail::for_each_tile(detail::DotTile{a, b, width, products}, a.count, b.count);
}

// to[i] += sum over j of weights(i, j) from[j]. A row listed twice in `to` gets both changes.
inline void add_combinations(Rows to, Coefficients weights, Rows from, size_t width) {
  detail::for_each_tile(detail::CombinationTile{to, weights, from, width}, to.count, from.count);
}

}  // namespace shallownet::SN_ISA
