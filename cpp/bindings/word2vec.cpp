#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "bindings/walks.hpp"
#include "core/dispatch.hpp"

namespace shallownet {

void register_word2vec(py::module_& module) {
  using namespace py::literals;
  module.def(
      "train_windows",
      [](py::array input, py::array output, size_t dim, std::pair<size_t, float> hot_rows,
         std::string_view loss, bool pool_inputs, py::array tokens, py::array words,
         py::array noise, size_t window, size_t max_inputs, size_t negatives, uint64_t seed,
         std::pair<double, double> rates, const Parallel& parallel, py::object walks,
         std::optional<py::array> frozen) {
        const auto walked = walks.is_none() ? std::nullopt : std::optional(walks_of(walks));
        const HotRows hot{hot_rows.first, hot_rows.second};
        const FactorModel model{table_of(input, dim),
                                table_of(output, dim),
                                loss,
                                hot,
                                hot,
                                pool_inputs,
                                frozen ? span_of<const bool>(*frozen) : std::span<const bool>()};
        const WindowOptions options{span_of<const Token>(tokens),
                                    span_of<const WordUse, uint32_t>(words),
                                    span_of<const AliasCell, uint32_t>(noise),
                                    window,
                                    max_inputs,
                                    negatives,
                                    seed,
                                    walked ? &*walked : nullptr};
        require(model.input.rows == model.output.rows && options.noise.size() == model.output.rows,
                "the tables and the noise differ in their rows");
        require((!walked || walked->graph.rows() == options.words.size()) &&
                    (!frozen || model.frozen_inputs.size() == model.input.rows),
                "the lengths differ");
        const LossTotal total = without_gil([&] {
          return kernels().train_windows(model, options, {rates.first, rates.second}, parallel);
        });
        return std::pair(total.sum, total.predictions);
      },
      py::kw_only(), "input"_a, "output"_a, "dim"_a, "hot_rows"_a, "loss"_a, "pool_inputs"_a,
      "tokens"_a, "words"_a, "noise"_a, "window"_a, "max_inputs"_a, "negatives"_a, "seed"_a,
      "rates"_a, "parallel"_a, "walks"_a = py::none(), "frozen"_a = py::none());
}

}  // namespace shallownet
