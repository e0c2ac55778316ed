#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

// to[j * stride + i] = from(i, j)
inline void transpose(ConstMatrix from, float* to, size_t stride) {
  typedef float UnalignedQuad __attribute__((vector_size(16), aligned(4)));
  const size_t rows = from.rows / 4 * 4, columns = from.columns / 4 * 4;
  // Sixteen rows fill whole cache lines of the result.
  for (size_t first = 0; first < rows; first += 16) {
    for (size_t j = 0; j < columns; j += 4) {
      for (size_t i = first; i < std::min(first + 16, rows); i += 4) {
        Quad in[4];
        SN_UNROLL
        for (size_t k = 0; k < 4; ++k)
          in[k] = *reinterpret_cast<const UnalignedQuad*>(from.row(i + k) + j);
        Quad pairs[4];
        SN_UNROLL
        for (size_t k = 0; k < 4; k += 2) {
          pairs[k] = Quad{in[k][0], in[k + 1][0], in[k][1], in[k + 1][1]};
          pairs[k + 1] = Quad{in[k][2], in[k + 1][2], in[k][3], in[k + 1][3]};
        }
        SN_UNROLL
        for (size_t k = 0; k < 2; ++k) {
          const Quad a = pairs[k], b = pairs[k + 2];
          float* const out = to + (j + 2 * k) * stride + i;
          *reinterpret_cast<UnalignedQuad*>(out) = Quad{a[0], a[1], b[0], b[1]};
          *reinterpret_cast<UnalignedQuad*>(out + stride) = Quad{a[2], a[3], b[2], b[3]};
        }
      }
    }
  }
  for (size_t i = 0; i < from.rows; ++i) {
    for (size_t j = i < rows ? columns : 0; j < from.columns; ++j)
      to[j * stride + i] = from.row(i)[j];
  }
}

}  // namespace shallownet::SN_ISA
