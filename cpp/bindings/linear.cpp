#include <pybind11/stl.h>

#include "bindings/gil.hpp"
#include "bindings/rows.hpp"
#include "core/dispatch.hpp"

namespace shallownet {
namespace {

// From a shallownet.linear.problem.Problem. The result has no X.
LinearData targets_of(const py::object& problem, std::string_view loss) {
  const LinearData data{{},
                        matrix_of<const float>(problem.attr("labels")),
                        span_of<const float>(problem.attr("weights")),
                        loss,
                        problem.attr("outputs").cast<size_t>()};
  require(data.weights.empty() || data.weights.size() == data.labels.rows,
          "the weights do not match the labels");
  return data;
}

}  // namespace

void register_linear(py::module_& module) {
  py::enum_<LinearRule>(module, "LinearRule")
      .value("PLAIN", LinearRule::kPlain)
      .value("AVERAGED", LinearRule::kAveraged)
      .value("IMPLICIT", LinearRule::kImplicit)
      .value("REMEMBERED", LinearRule::kRemembered)
      .value("RECOUNT", LinearRule::kRecount);

  module.def("judge_rows", [](py::object problem, std::string_view loss, py::array scores,
                              py::array memory, float smoothing) {
    const LinearData data = targets_of(problem, loss);
    const auto view = matrix_of<float>(scores);
    const auto remembered = matrix_of<const float>(memory);
    require(view.rows == data.labels.rows && view.columns == data.outputs &&
                (smoothing == 0 ||
                 (remembered.rows == view.rows && remembered.columns == view.columns)),
            "the shapes differ");
    return without_gil([&] { return kernels().judge_rows(data, view, remembered, smoothing); });
  });

  // `state` and `plan` are a State and a Plan of shallownet.linear.
  module.def("train_linear", [](py::object problem, py::object state, py::object plan,
                                uint64_t seed, const Parallel& parallel) {
    const auto loss = problem.attr("loss").attr("name").cast<std::string>();
    LinearData data = targets_of(problem, loss);
    static_cast<ScaledRows&>(data) =
        scaled_rows_of(problem.attr("X"), state.attr("centre"), state.attr("scale"));
    const auto matrix = [&](const char* name) { return matrix_of<float>(state.attr(name)); };
    const LinearState arrays{matrix("weights"), matrix("settled"), matrix("totals"),
                             matrix("intercepts"), matrix("memory")};
    const LinearOptions options{plan.attr("rule").cast<LinearRule>(),
                                plan.attr("rate").cast<float>(),
                                plan.attr("intercept_rate").cast<float>(),
                                plan.attr("l2").cast<float>(),
                                plan.attr("l1").cast<float>(),
                                plan.attr("longest").cast<float>(),
                                plan.attr("stretch").cast<size_t>(),
                                plan.attr("rounds").cast<size_t>(),
                                span_of<const std::int32_t>(plan.attr("hot_rows")),
                                indices_of(plan.attr("hot_features")),
                                plan.attr("shuffle").cast<bool>(),
                                plan.attr("block").cast<size_t>(),
                                seed};
    const size_t d = data.X.features, padded = round_up(d, kCacheLineFloats);
    require(data.labels.rows == data.X.rows &&

                (data.scale.empty() || data.scale.size() == padded) &&
                (options.hot_rows.empty()
                     ? arrays.weights.rows == arrays.intercepts.rows
                     : options.hot_rows.size() == d && options.rule != LinearRule::kAveraged),
            "the state does not match the problem");
    const LinearTotals totals =
        without_gil([&] { return kernels().train_linear(data, arrays, options, parallel); });
    return std::tuple(totals.loss, totals.squares, totals.magnitudes);
  });
}

}  // namespace shallownet
