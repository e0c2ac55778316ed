// The layers that are not trained by SGD: sparse codes and radial basis functions.
#include "bindings/gil.hpp"
#include "bindings/rows.hpp"
#include "core/dispatch.hpp"

namespace shallownet {

void register_codes(py::module_& module) {
  module.def("solve_codes",
             [](py::array cells, py::object gram, py::tuple options, const Parallel& parallel) {
               const auto view = matrix_of<float>(cells);
               const Table G = table_of(gram);
               require(G.rows == view.columns && G.columns == view.columns, "the shapes differ");
               const CodeOptions given{options[0].cast<float>(), options[1].cast<size_t>(),
                                       options[2].cast<bool>(), options[3].cast<bool>()};
               py::array_t<double> gains(cells.shape(0));
               double* const out = gains.mutable_data();
               without_gil([&] { kernels().dense->solve_codes(view, G, given, out, parallel); });
               return gains;
             });

  module.def(
      "update_dictionary", [](py::tuple scaled, py::array codes, float keep, py::object atoms,
                              py::object A, py::object B, const Parallel& parallel) {
        const ScaledRows rows = scaled_rows_of(scaled);
        const auto view = matrix_of<const float>(codes);
        const DictionaryState state{table_of(atoms), table_of(A), table_of(B)};
        const size_t k = view.columns, d = rows.X.features;
        require(view.rows == rows.X.rows && state.atoms.rows == k && state.atoms.columns == d &&
                    state.A.rows == k && state.A.columns == k && state.B.rows == k &&
                    state.B.columns == d,
                "the shapes differ");
        without_gil([&] { kernels().dense->update_dictionary(rows, view, keep, state, parallel); });
      });

  module.def("radial_features", [](py::tuple scaled, py::object centres, py::object offsets,
                                   py::array exact, py::array squares, py::object mixer,
                                   bool triangular, const Parallel& parallel) {
    const ScaledRows rows = scaled_rows_of(scaled);
    const Table offset = table_of(offsets);
    const RadialBasis basis{table_of(centres),
                            offset.data,
                            matrix_of<const double>(exact),
                            span_of<const double>(squares),
                            mixer.is_none() ? std::nullopt : std::optional(table_of(mixer)),
                            triangular};
    const size_t m = basis.centres.columns;
    require(rows.X.rows > 0 && basis.centres.rows == rows.X.features && offset.columns == m &&
                rows.centre && basis.exact.rows == m && basis.exact.columns == rows.X.features &&
                basis.squares.size() == m &&
                (!basis.mixer ||
                 (basis.mixer->rows == m && (!triangular || basis.mixer->columns == m))),
            "the shapes differ");
    py::array_t<float> features({rows.X.rows, basis.mixer ? basis.mixer->columns : m});
    const auto view = matrix_of<float>(features);
    without_gil([&] { kernels().dense->radial_features(rows, basis, view, parallel); });
    return features;
  });
}

}  // namespace shallownet
