// The hot code of one instruction set that is built on matrix products.
#include "simd/target.hpp"

SN_BEGIN_TARGET

#include "solvers/assignment.hpp"
#include "solvers/clusters.hpp"
#include "solvers/dictionary.hpp"
#include "solvers/gram.hpp"
#include "solvers/mix.hpp"
#include "solvers/moments.hpp"
#include "solvers/radial_basis.hpp"
#include "solvers/row_products.hpp"
#include "solvers/sparse_codes.hpp"
#include "steps/apply_layers.hpp"
#include "steps/autoencoder.hpp"
#include "steps/deep_factors.hpp"

namespace shallownet::SN_ISA {

extern constinit const DenseKernels kDenseKernels{
    .feature_moments = feature_moments,
    .has_repeats = has_repeats,
    .gram_matrix = gram_matrix,
    .project_rows = project_rows,
    .scatter_product = scatter_product,
    .mix_tables = mix_tables,
    .assign_rows = assign_rows,
    .move_rows = move_rows,
    .inertia = inertia,
    .choose_seeds = choose_seeds,
    .solve_codes = solve_codes,
    .update_dictionary = update_dictionary,
    .radial_features = radial_features,
    .apply_layers = apply_layers,
    .train_autoencoder = train_autoencoder,
    .train_deep_factors = train_deep_factors,
};

}  // namespace shallownet::SN_ISA

SN_END_TARGET
