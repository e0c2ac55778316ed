// The arguments of the layers step.
#pragma once

#include <span>
#include <string_view>

#include "core/sparse.hpp"
#include "kernels/rows.hpp"

namespace shallownet {

enum class Activation {
  kIdentity,
  kRelu,
  kSigmoid,
  kTanh,
  kGaussian,  // no weights: it draws each unit from a mean and, `units` further on, a log variance
};

inline constexpr size_t kDamperRows = kCacheLineFloats;

struct Layer {
  size_t inputs;
  size_t units;
  Activation activation;
  Matrix weights;  // units x inputs
  float* biases;
  bool tied;      // `weights` are an earlier layer's, and their leading rows are used transposed
  float penalty;  // on the sum of |output|, or on a Gaussian layer's divergence from N(0, I)
  float pace;     // multiplies the learning rate
  ConstMatrix damper;  // U, of at most kDamperRows rows: the gradient is multiplied by I - U^T U
};

// In training, weights and biases are padded to whole cache lines.
struct Network {
  std::span<const Layer> layers;
  size_t moments;  // Adam's mean gradient lies this many floats after a weight, its square twice
  float l2;
  bool frozen;
};

struct Schedule {
  double first_rate;  // it falls in a straight line
  double last_rate;
  size_t batch_size;   // the most; an epoch's batches are as equal as can be
  size_t first_batch;  // a call trains these of the epoch's batches
  size_t end_batch;
  size_t steps;         // that the mean squared gradients have seen
  size_t recent_steps;  // that the mean gradients have seen
  uint64_t seed;
};

struct Reconstruction {
  ScaledRows rows;
  std::string_view loss;
  // Of each feature: where its zero lies among the scaled values.
  std::span<const float> zeros;
  bool unscaled_labels;
  bool has_holes;  // some cells are NaN
  float noise;     // the spread of Gaussian noise on the scaled inputs
  float masking;   // the share of the inputs that are set to their zero
};

struct ReconstructionTotals {
  double loss = 0;
  double penalty = 0;
};

struct DeepFactors {
  SparseRows ratings;
  Table users;
  Table items;
  float* user_biases;
  float* item_biases;
  std::span<const float> user_l2;  // for each row, and each of its ratings
  std::span<const float> item_l2;
  std::span<const uint32_t> item_groups;  // where each thread's items begin, and the last ones end
  float user_pace;
};

}  // namespace shallownet
