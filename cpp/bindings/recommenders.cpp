#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "core/dispatch.hpp"

namespace shallownet {
namespace {

using namespace py::literals;

ColumnBounds bounds_of(const py::array& array, const Table& table) {
  const auto cells = span_of<const float>(array);
  require(cells.size() == 2 * table.stride, "the bounds do not match the table");
  return {cells.first(table.stride), cells.last(table.stride)};
}

// From a shallownet.recommenders.steps.Step.
FactorModel model_of(const py::object& step, std::string_view loss) {
  const auto dim = step.attr("dim").cast<size_t>();
  const auto [hot_rows, share] = step.attr("hot_items").cast<std::pair<size_t, float>>();
  const Table users = table_of(step.attr("users"), dim), items = table_of(step.attr("items"), dim);
  const auto user_l2 = span_of<const float>(step.attr("user_l2"));
  const auto item_l2 = span_of<const float>(step.attr("item_l2"));
  require(user_l2.size() == users.rows && item_l2.size() == items.rows,
          "l2 does not match the tables");
  return {.input = users,
          .output = items,
          .loss = loss,
          .hot_outputs = {hot_rows, share},
          .input_l2 = user_l2,
          .output_l2 = item_l2,
          .input_bounds = bounds_of(step.attr("user_bounds"), users),
          .output_bounds = bounds_of(step.attr("item_bounds"), items),
          .frozen_outputs = step.attr("frozen_items").cast<bool>()};
}

template <class Kernel, class Options>
std::pair<double, uint64_t> train(Kernel kernel, const FactorModel& model, const Options& options,
                                  std::pair<double, double> rates, const Parallel& parallel) {
  require(options.max_observed > 0 && options.max_observed <= kMaxObserved, "bad max_observed");
  const LossTotal total =
      without_gil([&] { return kernel(model, options, {rates.first, rates.second}, parallel); });
  return {total.sum, total.predictions};
}

}  // namespace

void register_recommenders(py::module_& module) {
  module.def(
      "train_blocks",
      [](py::object step, std::string_view loss, py::tuple blocks, py::array rows,
         py::array weights, size_t groups, size_t max_observed, uint64_t seed,
         std::pair<double, double> rates, const Parallel& parallel) {
        const FactorModel model = model_of(step, loss);
        const BlockOptions options{sparse_of(blocks),
                                   indices_of(rows),
                                   groups,
                                   max_observed,
                                   seed,
                                   span_of<const float>(weights)};
        require(
            options.blocks.rows() == groups * groups &&
                options.rows.size() == options.blocks.columns.size() &&
                options.blocks.values.size() >= options.rows.size() + kCacheLineFloats &&
                (options.weights.empty() || options.weights.size() == options.blocks.values.size()),
            "the blocks' arrays do not match");
        return train(kernels().train_blocks, model, options, rates, parallel);
      },
      py::kw_only(), "step"_a, "loss"_a, "blocks"_a, "rows"_a, "weights"_a, "groups"_a,
      "max_observed"_a, "seed"_a, "rates"_a, "parallel"_a);

  module.def(
      "train_histories",
      [](py::object step, std::string_view loss, py::tuple labels, py::array weights,
         py::array noise, size_t max_observed, size_t negatives, bool drops_known, uint64_t seed,
         std::pair<double, double> rates, const Parallel& parallel) {
        const FactorModel model = model_of(step, loss);
        const HistoryOptions options{sparse_of(labels),
                                     span_of<const float>(weights),
                                     span_of<const AliasCell, uint32_t>(noise),
                                     max_observed,
                                     negatives,
                                     drops_known,
                                     model.frozen_outputs,
                                     seed};
        require(options.labels.rows() == model.input.rows &&
                    (negatives == 0 || options.noise.size() == model.output.rows) &&
                    (options.weights.empty() ||
                     options.weights.size() == options.labels.columns.size()),
                "the histories do not match the tables");
        return train(kernels().train_histories, model, options, rates, parallel);
      },
      py::kw_only(), "step"_a, "loss"_a, "labels"_a, "weights"_a, "noise"_a, "max_observed"_a,
      "negatives"_a, "drops_known"_a, "seed"_a, "rates"_a, "parallel"_a);
}

}  // namespace shallownet
