// The hot code of one instruction set: sources, steps and losses, composed at compile time.
#include "simd/target.hpp"

SN_BEGIN_TARGET

#include "losses/registry.hpp"
#include "solvers/nearest.hpp"
#include "sources/windows.hpp"
#include "steps/epoch.hpp"
#include "steps/factor.hpp"

namespace shallownet::SN_ISA {

float judge(std::string_view loss, Matrix scores, size_t target) {
  float value = 0;
  Losses::with(loss, [&]<class Loss>(Loss) {
    const size_t count = scores.rows * scores.columns;
    Judge<Loss> judge(count);
    judge.expect(scores.rows, scores.columns, target);
    std::copy_n(scores.data, count, judge.scores());
    value = judge.to_mistakes(1);
    std::copy_n(judge.scores(), count, scores.data);
  });
  return value;
}

LossTotal train_windows(const FactorModel& model, const WindowOptions& options, Rates rates,
                        const Parallel& parallel) {
  LossTotal total;
  Losses::with(model.loss, [&]<class Loss>(Loss) {
    const auto run = model.pool_inputs
                         ? run_epoch<WindowSource, FactorStep<Loss, true>, FactorModel>
                         : run_epoch<WindowSource, FactorStep<Loss, false>, FactorModel>;
    total = run(model, options, rates, parallel);
  });
  return total;
}

extern constinit const Kernels kKernels{
    .isa = SN_QUOTE(SN_ISA),
    .losses = Losses::kNames,
    .judge = judge,
    .train_windows = train_windows,
    .nearest = nearest,
};

}  // namespace shallownet::SN_ISA

SN_END_TARGET
