#pragma once

#include "simd/tile.hpp"
#include "sources/feature_rows.hpp"

namespace shallownet::SN_ISA {

// Objective: the sum of |x - a D|^2 / 2 over the rows x so far and their codes a, for atoms of unit
// norm (Mairal et al. 2010).
// Update, for a batch:
//     A = keep A + sum of a^T a,    B = keep B + sum of a^T x
// and then for each atom j in use, in turn:
//     D[j] = the unit vector along B[j] - A[j] D + A[j, j] D[j]
inline void update_dictionary(const ScaledRows& rows, ConstMatrix codes, float keep,
                              const DictionaryState& state, const Parallel& parallel) {
  const auto D = state.atoms, A = state.A, B = state.B;
  const size_t k = D.rows;
  for (const Table table : {A, B}) {
    for (float* cell = table.data; cell < table.row(k); cell += kLanes)
      store(cell, keep * load(cell));
  }
  RowReader reader(rows);
  const AlignedFloats scratch(D.stride);
  float* const x = scratch.data();
  std::vector<uint32_t> used(k + 1);
  parallel_ranges({1, parallel.poll}, codes.rows, 16, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const float* const a = codes.row(row);
      size_t count = 0, j = 0;
      for (; j + kLanes <= k; j += kLanes) {
        for (uint32_t lanes = lane_bits(load(a + j) != 0); lanes; lanes &= lanes - 1)
          used[count++] = static_cast<uint32_t>(j) + static_cast<uint32_t>(std::countr_zero(lanes));
      }
      for (; j < k; ++j) used[count] = static_cast<uint32_t>(j), count += a[j] != 0;
      reader.read_densely(row, x);
      for (const uint32_t atom : std::span(used).first(count)) {
        for (const uint32_t other : std::span(used).first(count))
          A.row(atom)[other] += a[atom] * a[other];
        for (size_t at = 0; at < D.stride; at += kLanes)
          add_to(B.row(atom) + at, a[atom] * load(x + at));
      }
    }
  });

  std::vector<float*> atoms(k);
  std::vector<float> weights(k);
  for (size_t j = 0; j < k; ++j) atoms[j] = D.row(j);
  parallel_ranges({1, parallel.poll}, k, 1, [&](size_t j, size_t) {
    const float use = A.row(j)[j];
    if (!(use > 1e-20f)) return;
    for (size_t i = 0; i < k; ++i) weights[i] = A.row(j)[i] * (-1 / use);
    weights[j] = 0;
    for (size_t at = 0; at < D.stride; at += kLanes) store(x + at, load(B.row(j) + at) / use);
    add_combination({atoms.data(), k}, weights.data(), D.stride, x);
    const float length = std::sqrt(padded_dot(x, x, D.stride));
    for (size_t at = 0; at < D.stride && length > 1e-6f; at += kLanes)
      store(D.row(j) + at, load(x + at) / length);
  });
}

}  // namespace shallownet::SN_ISA
