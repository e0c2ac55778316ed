// The arguments of the kernels that write rows as codes over centres or atoms.
#pragma once

#include <optional>
#include <span>

#include "kernels/rows.hpp"

namespace shallownet {

inline constexpr uint32_t kNoCluster = ~uint32_t{0};

// The centres stand in groups of neighbours. Distances are those of the scaled rows.
struct Assignment {
  ScaledRows rows;
  MatrixView<const double> centres;  // less the rows' centre, and not scaled
  std::span<const double> squares;   // of their norms
  Table panels;                      // for each group, -2 times its scaled centres, transposed
  std::span<const float> drifts;     // how far each centre has moved since the last call
  std::span<uint32_t> labels;        // kNoCluster before the first call
  std::span<float> upper;            // a bound on each row's distance to its centre
  Matrix lower;                      // and to the others of each group; may have no rows
};

struct ClusterSums {
  std::span<const float> weights;  // of the rows; none means ones
  std::span<const uint32_t> before;
  std::span<const uint32_t> after;
  MatrixView<double> sums;  // for each cluster: of its rows less their centre, then of the weights
};

struct CodeOptions {
  float l1;
  size_t most_atoms;
  bool positive;
  bool greedy;  // orthogonal matching pursuit in place of the lasso
};

struct DictionaryState {
  Table atoms;
  Table A;  // the sum of code^T code
  Table B;  // the sum of code^T row
};

struct RadialBasis {
  Table centres;                    // 2 times the scaled centres, transposed
  const float* offsets;             // -|centre|^2, padded
  MatrixView<const double> exact;   // the centres less the rows' centre, and not scaled
  std::span<const double> squares;  // of their norms
  std::optional<Table> mixer;       // which multiplies the features
  bool triangular;                  // the mixer is upper triangular
};

}  // namespace shallownet
