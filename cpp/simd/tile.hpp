// Products of a few rows that lie anywhere in memory, cut into tiles that fit the registers.
// Every `width` is a multiple of kLanes.
#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

struct Rows {
  float* const* row;
  size_t count;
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

// Covers rows i .. rows - 1 with tiles of R x C, and what is left with smaller ones. A single row
// has registers to spare, and takes `Wide` columns.
template <size_t R = kTileRows, size_t C = kTileColumns, size_t Wide = C, class Tile>
SN_INLINE void for_each_tile(const Tile& tile, size_t rows, size_t columns, size_t i = 0) {
  constexpr size_t kColumns = R == 1 ? Wide : C;
  for (; i + R <= rows; i += R) {
    size_t j = 0;
    for (; j + kColumns <= columns; j += kColumns) tile.template run<R, kColumns>(i, j);
    run_narrow_tile<R, kColumns - 1>(tile, i, j, columns - j);
  }
  if constexpr (R > 1) for_each_tile<R / 2, C, Wide>(tile, rows, columns, i);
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
        const Vec right = load_once(b.row[j + c] + at);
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

// Keeps a vector's width of C rows of B, and of their change, in registers while all of A passes.
template <class Move>
struct GradientTile {
  Rows a, b;
  const float* g;
  size_t width;
  float* a_change;
  Move move;

  template <size_t, size_t C>
  SN_INLINE void run(size_t, size_t j) const {
    for (size_t at = 0; at < width; at += kLanes) {
      Vec right[C], right_change[C] = {};
      SN_UNROLL
      for (size_t c = 0; c < C; ++c) right[c] = load(b.row[j + c] + at);
      for (size_t i = 0; i < a.count; ++i) {
        const Vec left = load_once(a.row[i] + at);
        float* const cell = a_change + i * width + at;
        Vec left_change = j == 0 ? Vec{} : load(cell);
        SN_UNROLL
        for (size_t c = 0; c < C; ++c) {
          const Vec weight = splat(g[i * b.count + j + c]);
          left_change += weight * right[c];
          right_change[c] += weight * left;
        }
        store(cell, left_change);
      }
      // Each row is read again after the one before is written, as the two may be the same.
      SN_UNROLL
      for (size_t c = 0; c < C; ++c) {
        float* const cells = b.row[j + c] + at;
        move.row(j + c)(cells, load(cells), right_change[c]);
      }
    }
  }
};

// For a single row A. Keeps C vectors of it, and of its change, in registers while all of B passes.
template <class Move>
struct RowGradientTile {
  const float* a;
  Rows b;
  const float* g;
  float* a_change;
  Move move;

  template <size_t, size_t C>
  SN_INLINE void run(size_t, size_t first) const {
    Vec left[C], left_change[C] = {};
    SN_UNROLL
    for (size_t c = 0; c < C; ++c) left[c] = load(a + (first + c) * kLanes);
    for (size_t j = 0; j < b.count; ++j) {
      float* const cells = b.row[j] + first * kLanes;
      const Vec weight = splat(g[j]);
      const auto move_row = move.row(j);
      SN_UNROLL
      for (size_t c = 0; c < C; ++c) {
        const Vec right = load_once(cells + c * kLanes);
        left_change[c] += weight * right;
        move_row(cells + c * kLanes, right, weight * left[c]);
      }
    }
    SN_UNROLL
    for (size_t c = 0; c < C; ++c) store(a_change + (first + c) * kLanes, left_change[c]);
  }
};

// Keeps C vectors of the sum in registers while all of B passes.
struct CombinationTile {
  Rows b;
  const float* weights;
  float* total;

  template <size_t, size_t C>
  SN_INLINE void run(size_t, size_t j) const {
    Vec sums[C];
    SN_UNROLL
    for (size_t c = 0; c < C; ++c) sums[c] = load(total + (j + c) * kLanes);
    for (size_t k = 0; k < b.count; ++k) {
      const float* const row = b.row[k] + j * kLanes;
      SN_UNROLL
      for (size_t c = 0; c < C; ++c) sums[c] += weights[k] * load(row + c * kLanes);
    }
    SN_UNROLL
    for (size_t c = 0; c < C; ++c) store(total + (j + c) * kLanes, sums[c]);
  }
};

}  // namespace detail

// products = A B^T, row by row.
SN_INLINE void dot_products(Rows a, Rows b, size_t width, float* products) {
  detail::for_each_tile<detail::kTileRows, detail::kTileColumns, 8>(
      detail::DotTile{a, b, width, products}, a.count, b.count);
}

// The way back through dot_products, for a matrix G laid out like its result:
//     a_change = G B,    B += G^T A
// where move.row(j)(cells, their value, change) does the addition for some cells of row j of B.
// A row that is listed twice gets both changes. B is taken kTileColumns rows at a time or, if A is
// known to be a `Single` row, one at a time.
template <bool Single, class Move>
SN_INLINE void backpropagate(Rows a, Rows b, const float* g, size_t width, float* a_change,
                             Move move) {
  if constexpr (Single) {
    detail::for_each_tile<1, 5 * SN_VECTOR_REGISTERS / 16>(
        detail::RowGradientTile<Move>{a.row[0], b, g, a_change, move}, 1, width / kLanes);
  } else {
    detail::for_each_tile<1>(detail::GradientTile<Move>{a, b, g, width, a_change, move}, 1,
                             b.count);
  }
}

// total += weights^T B
SN_INLINE void add_combination(Rows b, const float* weights, size_t width, float* total) {
  detail::for_each_tile<1, 8>(detail::CombinationTile{b, weights, total}, 1, width / kLanes);
}

}  // namespace shallownet::SN_ISA
