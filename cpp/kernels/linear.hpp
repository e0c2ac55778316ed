// The arguments of the linear step.
#pragma once

#include <span>
#include <string_view>

#include "kernels/rows.hpp"

namespace shallownet {

// What the step moves by, and what it keeps.
enum class LinearRule {
  kPlain,       // the mistake
  kAveraged,    // the mistake; it also sums the weights over the steps
  kImplicit,    // the implicit step from no memory
  kRemembered,  // the implicit step from the example's last mistake
  kRecount,     // nothing: it adds up the totals of the remembered mistakes afresh
};

struct LinearData : ScaledRows {
  ConstMatrix labels;              // one for each output or, for a row-wise loss, the right index
  std::span<const float> weights;  // of the examples, with a mean of 1; none means ones
  std::string_view loss;
  size_t outputs;
};

// Each has a row for each copy. A copy of the weights is `outputs` padded rows of features for
// dense X, and for sparse X a row of outputs, padded to 4 unless there is one, for each feature.
struct LinearState {
  Matrix weights;
  Matrix settled;     // the weights as last settled, if the rule remembers
  Matrix totals;      // the mean of mistake * x if the rule remembers; the sum if it averages
  Matrix intercepts;  // a row for each thread: the intercepts, their totals, and the steps taken
  Matrix memory;      // each example's mistakes
};

struct LinearOptions {
  LinearRule rule;
  float rate;
  float intercept_rate;
  float l2;
  float l1;
  float longest;   // a row of a greater squared norm moves the weights only as far as this would
  size_t stretch;  // examples between two settlings; 0 for none
  size_t rounds;   // the threads' copies are averaged after each
  // With one copy for several threads: each feature's row among the hot ones, or -1, and those.
  std::span<const std::int32_t> hot_rows;
  std::span<const uint32_t> hot_features;
  bool shuffle;
  size_t block;  // so many neighbouring rows stay together, as they then stream from memory
  uint64_t seed;
};

struct LinearTotals {
  double loss;     // weighted, each at the scores before its step
  double squares;  // of the weights on the caller's features
  double magnitudes;
};

}  // namespace shallownet
