// The kernels that are built on matrix products, and the arguments they take.
#pragma once

#include <optional>
#include <span>

#include "core/parallel.hpp"
#include "kernels/codes.hpp"
#include "kernels/layers.hpp"
#include "kernels/rows.hpp"

namespace shallownet {

// One of `count` parts of the rows, in a random order that the seed decides.
struct Minibatch {
  size_t index = 0;
  size_t count = 1;
  uint64_t seed = 0;
};

struct ScatterProduct {
  ScaledRows rows;
  std::span<const float> shift;  // taken from each row, zeros of a sparse one included; or empty
  Minibatch batch;
  Table W;
  Table Y;
  bool adds;  // to Y's old value
};

// A table times a matrix or, if that has one row and the table more columns, times a diagonal.
struct MixTerm {
  Table table;
  Table factor;
};

// Each is described in cpp/solvers or cpp/steps.
struct DenseKernels {
  void (*feature_moments)(const FeatureRows&, const Moments&, const Parallel&);
  bool (*has_repeats)(const FeatureRows&, const Parallel&);
  void (*gram_matrix)(const ScaledRows&, std::optional<Table> right, MatrixView<double> gram,
                      const Parallel&);
  void (*project_rows)(const ScaledRows&, Table W, const float* offset, Matrix codes,
                       const Parallel&);
  size_t (*scatter_product)(const ScatterProduct&, const Parallel&);
  void (*mix_tables)(std::span<const MixTerm>, Matrix result, bool transposed, const Parallel&);

  void (*assign_rows)(const Assignment&, const Parallel&);
  size_t (*move_rows)(const ScaledRows&, const ClusterSums&, const Parallel&);
  double (*inertia)(const ScaledRows&, std::span<const float> weights,
                    MatrixView<const double> centres, std::span<const uint32_t> labels,
                    const Parallel&);
  void (*choose_seeds)(const ScaledRows&, std::span<const float> weights, uint64_t seed,
                       std::span<uint32_t> seeds, const Parallel&);
  void (*solve_codes)(Matrix cells, Table gram, const CodeOptions&, double* gains, const Parallel&);
  void (*update_dictionary)(const ScaledRows&, ConstMatrix codes, float keep,
                            const DictionaryState&, const Parallel&);
  void (*radial_features)(const ScaledRows&, const RadialBasis&, Matrix out, const Parallel&);

  void (*apply_layers)(std::span<const Layer>, const ScaledRows&, Matrix outputs, const Parallel&);
  ReconstructionTotals (*train_autoencoder)(const Network&, const Reconstruction&, const Schedule&,
                                            const Parallel&);
  double (*train_deep_factors)(const Network&, const DeepFactors&, const Schedule&,
                               const Parallel&);
};

}  // namespace shallownet
