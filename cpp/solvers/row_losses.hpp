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
  double total = 0;
  size_t row = 0;
  // Under an element-wise loss, many rows of one weight are judged as one.
  const bool joinable = data.labels.columns == k && data.labels.stride == k && scores.stride == k;
  if (joinable && data.weights.empty() && smoothing == 0) {
    const size_t joined = ceil_div(128, k);
    const OutputJudge judge(data.loss, joined * k, false);
    for (; row + joined <= scores.rows; row += joined) {
      std::copy_n(scores.row(row), joined * k, judge.scores());
      total += judge(data.labels.row(row), nullptr, 0);
      std::copy_n(judge.changes(), joined * k, scores.row(row));
    }
  }
  // Several judges take turns, so that none waits for its own stores.
  constexpr size_t kTurns = 8;
  std::vector<OutputJudge> judges;
  for (size_t i = 0; i < kTurns; ++i) judges.emplace_back(data.loss, k, false);
  const OutputJudge implicit(data.loss, k, smoothing > 0);
  for (; row < scores.rows; row += kTurns) {
    const size_t count = std::min(kTurns, scores.rows - row);
    double values[kTurns] = {};
    for (size_t i = 0; i < count; ++i) {
      float* const s = scores.row(row + i);
      std::copy_n(s, k, (smoothing > 0 ? implicit : judges[i]).scores());
      if (smoothing == 0) continue;
      implicit(data.labels.row(row + i), memory.row(row + i), smoothing);
      for (size_t j = 0; j < k; ++j) {
        judges[i].scores()[j] = s[j] + smoothing * implicit.changes()[j];
        s[j] = memory.row(row + i)[j] + implicit.changes()[j];
        values[i] += smoothing / 2 * s[j] * s[j];
      }
    }
    for (size_t i = 0; i < count; ++i) values[i] += judges[i](data.labels.row(row + i), nullptr, 0);
    for (size_t i = 0; i < count; ++i) {
      if (smoothing == 0) std::copy_n(judges[i].changes(), k, scores.row(row + i));
      total += values[i] * (data.weights.empty() ? 1 : data.weights[row + i]);
    }
  }
  return total;
}

}  // namespace shallownet::SN_ISA
