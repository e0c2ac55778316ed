#pragma once

#include "steps/output_judge.hpp"

namespace shallownet::SN_ISA {

// For a solver that takes all rows at once: overwrites their scores with their mistakes, and
// returns the weighted sum of their losses.
//
// With a smoothing q > 0 and remembered mistakes a, it is the augmented Lagrangian instead, which
// is smooth. With the implicit step d:
//     value = loss(s + q d) + q / 2 |a + d|^2,    mistake = a + d
inline double judge_rows(const LinearData& data, Matrix scores, ConstMatrix memory,
                         float smoothing) {
  const size_t k = data.outputs;
  const OutputJudge plain(data.loss, k, false), implicit(data.loss, k, smoothing > 0);
  double total = 0;
  for (size_t row = 0; row < scores.rows; ++row) {
    float* const s = scores.row(row);
    double value = 0;
    if (smoothing > 0) {
      std::copy_n(s, k, implicit.scores());
      implicit(data.labels.row(row), memory.row(row), smoothing);
      for (size_t j = 0; j < k; ++j) {
        plain.scores()[j] = s[j] + smoothing * implicit.changes()[j];
        s[j] = memory.row(row)[j] + implicit.changes()[j];
        value += smoothing / 2 * s[j] * s[j];
      }
      value += plain(data.labels.row(row), nullptr, 0);
    } else {
      std::copy_n(s, k, plain.scores());
      value = plain(data.labels.row(row), nullptr, 0);
      std::copy_n(plain.changes(), k, s);
    }
    total += value * (data.weights.empty() ? 1 : data.weights[row]);
  }
  return total;
}

}  // namespace shallownet::SN_ISA
