#include <pybind11/stl.h>

#include "bindings/gil.hpp"
#include "bindings/rows.hpp"
#include "core/dispatch.hpp"

namespace shallownet {
namespace {

template <class T>
T field(const py::handle& object, const char* name) {
  return object.attr(name).cast<T>();
}

// From a list of shallownet.layers.network.Layer. Only training writes, to arrays of its own.
std::vector<Layer> layers_of(const py::list& list, size_t inputs) {
  std::vector<Layer> layers;
  for (const py::handle item : list) {
    const auto W = matrix_of<const float>(item.attr("weights"));
    const auto biases = span_of<const float>(item.attr("biases"));
    const auto U = matrix_of<const float>(item.attr("damper"));
    require(U.rows == 0 || (U.rows <= kDamperRows && U.columns == inputs), "a damper does not fit");
    const auto activation = field<Activation>(item, "activation");
    const bool tied = field<bool>(item, "tied"), draws = activation == Activation::kGaussian;
    const size_t units = draws ? inputs / 2 : biases.size();
    require(draws || (tied ? W.rows >= inputs && W.columns == units
                           : W.rows == units && W.columns == inputs),
            "the layers do not fit together");
    layers.push_back({inputs,
                      units,
                      activation,
                      {const_cast<float*>(W.data), W.rows, W.columns, W.stride},
                      const_cast<float*>(biases.data()),
                      tied,
                      field<float>(item, "penalty"),
                      field<float>(item, "pace"),
                      U});
    inputs = units;
  }
  require(!layers.empty(), "there is no layer");
  return layers;
}

// From a shallownet.layers.network.Network.
Network network_of(const py::object& network, std::span<const Layer> layers) {
  return {layers, field<size_t>(network, "size"), field<float>(network, "l2"),
          field<bool>(network, "frozen")};
}

using Range = std::pair<size_t, size_t>;
using RatePair = std::pair<double, double>;

Schedule schedule_of(const py::object& network, size_t rows, Range batches, RatePair rates,
                     uint64_t seed) {
  const Schedule schedule{rates.first,
                          rates.second,
                          field<size_t>(network, "batch_size"),
                          batches.first,
                          batches.second,
                          field<size_t>(network, "steps"),
                          field<size_t>(network, "recent_steps"),
                          seed};
  require(schedule.batch_size > 0 && batches.first < batches.second &&
              batches.second <= ceil_div(rows, schedule.batch_size),
          "there are no such batches");
  return schedule;
}

}  // namespace

void register_layers(py::module_& module) {
  py::enum_<Activation>(module, "Activation")
      .value("IDENTITY", Activation::kIdentity)
      .value("RELU", Activation::kRelu)
      .value("SIGMOID", Activation::kSigmoid)
      .value("TANH", Activation::kTanh)
      .value("GAUSSIAN", Activation::kGaussian);

  module.def("apply_layers", [](py::list list, py::tuple scaled, const Parallel& parallel) {
    const ScaledRows rows = scaled_rows_of(scaled);
    const auto layers = layers_of(list, rows.X.features);
    py::array_t<float> outputs({rows.X.rows, layers.back().units});
    const auto view = matrix_of<float>(outputs);
    if (view.rows > 0)
      without_gil([&] { kernels().dense->apply_layers(layers, rows, view, parallel); });
    return outputs;
  });

  using namespace py::literals;
  // `job` is a shallownet.layers.trainer.Reconstruction.
  module.def(
      "train_autoencoder",
      [](py::object net, py::object job, Range batches, RatePair rates, uint64_t seed,
         const Parallel& parallel) {
        const auto loss = field<std::string>(job, "loss");
        const Reconstruction given{scaled_rows_of(job.attr("rows")),
                                   loss,
                                   span_of<const float>(job.attr("zeros")),
                                   field<bool>(job, "unscaled_labels"),
                                   field<bool>(job, "has_holes"),
                                   field<float>(job, "noise"),
                                   field<float>(job, "masking")};
        const size_t d = given.rows.X.features;
        const auto layers = layers_of(net.attr("layers"), d);
        require(layers.back().units == d && given.zeros.size() == round_up(d, kCacheLineFloats) &&
                    !given.rows.scale.empty(),
                "the shapes differ");
        const Network network = network_of(net, layers);
        const Schedule schedule = schedule_of(net, given.rows.X.rows, batches, rates, seed);
        const auto totals = without_gil(
            [&] { return kernels().dense->train_autoencoder(network, given, schedule, parallel); });
        return std::pair(totals.loss, totals.penalty);
      },
      "network"_a, "job"_a, "batches"_a, py::kw_only(), "rates"_a, "seed"_a, "parallel"_a);

  // `job` is a shallownet.recommenders.deep.DeepFactors.
  module.def(
      "train_deep_factors",
      [](py::object net, py::object job, Range batches, RatePair rates, uint64_t seed,
         const Parallel& parallel) {
        const auto user_biases = span_of<float>(job.attr("user_biases"));
        const auto item_biases = span_of<float>(job.attr("item_biases"));
        const DeepFactors given{sparse_of(job.attr("ratings")),
                                table_of(job.attr("users")),
                                table_of(job.attr("items")),
                                user_biases.data(),
                                item_biases.data(),
                                span_of<const float>(job.attr("user_l2")),
                                span_of<const float>(job.attr("item_l2")),
                                indices_of(job.attr("item_groups")),
                                field<float>(job, "user_pace")};
        const auto layers = layers_of(net.attr("layers"), given.users.columns);
        const size_t users = given.users.rows, items = given.items.rows;
        require(given.ratings.rows() == users && user_biases.size() == users &&
                    given.user_l2.size() == users && item_biases.size() == items &&
                    given.item_l2.size() == items && given.item_groups.size() > 1 &&
                    given.item_groups.back() == items && layers.back().units == given.items.columns,
                "the shapes differ");
        const Network network = network_of(net, layers);
        const Schedule schedule = schedule_of(net, users, batches, rates, seed);
        return without_gil([&] {
          return kernels().dense->train_deep_factors(network, given, schedule, parallel);
        });
      },
      "network"_a, "job"_a, "batches"_a, py::kw_only(), "rates"_a, "seed"_a, "parallel"_a);
}

}  // namespace shallownet
