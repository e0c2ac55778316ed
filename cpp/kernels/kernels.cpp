// The hot code of one instruction set: sources, steps and losses, composed at compile time.
#include "simd/target.hpp"

SN_BEGIN_TARGET

#include "losses/registry.hpp"
#include "solvers/cholesky.hpp"
#include "solvers/least_squares.hpp"
#include "solvers/nearest.hpp"
#include "solvers/pair_products.hpp"
#include "solvers/row_losses.hpp"
#include "solvers/top_products.hpp"
#include "sources/blocks.hpp"
#include "sources/histories.hpp"
#include "sources/windows.hpp"
#include "steps/epoch.hpp"
#include "steps/factor.hpp"
#include "steps/linear_epoch.hpp"

namespace shallownet::SN_ISA {

template <class Judge, class Example>
LossTotal judge_in_place(std::span<float> scores, size_t rows, const Example& example) {
  Judge judge(scores.size());
  judge.expect(rows, example);
  std::ranges::copy(scores, judge.scores());
  const LossTotal total = judge.to_mistakes(example, 1);
  std::copy_n(judge.scores(), scores.size(), scores.data());
  return total;
}

double judge_target(std::string_view loss, Matrix scores, size_t target) {
  const std::vector<uint32_t> outputs(scores.columns);
  const auto judge = [&]<JudgesTargets Loss>(Loss) {
    return judge_in_place<TargetJudge<Loss>>({scores.data, scores.rows * scores.columns},
                                             scores.rows, TargetExample{{}, outputs, target});
  };
  return Losses::with(loss, judge).sum;
}

double judge_labels(std::string_view loss, std::span<float> scores, size_t observed,
                    std::span<const float> labels) {
  const std::vector<uint32_t> outputs(scores.size());
  const LabelledExample example{std::span(outputs).first<1>(), outputs, observed, labels.data()};
  const auto judge = [&]<JudgesLabels Loss>(Loss) {
    return judge_in_place<LabelJudge<Loss>>(scores, 1, example);
  };
  return Losses::with(loss, judge).sum;
}

LossTotal train_windows(const FactorModel& model, const WindowOptions& options, Rates rates,
                        const Parallel& parallel) {
  return FactorLosses::with(model.loss, [&]<JudgesTargets Loss>(Loss) {
    using Pooled = FactorStep<TargetJudge<Loss>, PlainUpdate, true>;
    using Separate = FactorStep<TargetJudge<Loss>, PlainUpdate>;
    return model.pool_inputs ? run_epoch<WindowSource, Pooled>(model, options, rates, parallel)
                             : run_epoch<WindowSource, Separate>(model, options, rates, parallel);
  });
}

template <class Loss>
using LabelledStep = FactorStep<LabelJudge<Loss>, PenalizedUpdate>;

LossTotal train_blocks(const FactorModel& model, const BlockOptions& options, Rates rates,
                       const Parallel& parallel) {
  std::vector<std::atomic<bool>> finished(BlockSource::count_tasks(options));
  const BlockSource::Options scheduled{options, finished, model.output.rows * model.output.stride};
  return FactorLosses::with(model.loss, [&]<ElementWise Loss>(Loss) {
    return run_epoch<BlockSource, LabelledStep<Loss>>(model, scheduled, rates, parallel);
  });
}

LossTotal train_histories(const FactorModel& model, const HistoryOptions& options, Rates rates,
                          const Parallel& parallel) {
  return FactorLosses::with(model.loss, [&]<JudgesLabels Loss>(Loss) {
    return run_epoch<HistorySource, LabelledStep<Loss>>(model, options, rates, parallel);
  });
}

extern const DenseKernels kDenseKernels;

extern constinit const Kernels kKernels{
    .isa = SN_QUOTE(SN_ISA),
    .losses = Losses::kNames,
    .dense = &kDenseKernels,
    .judge_target = judge_target,
    .judge_labels = judge_labels,
    .train_windows = train_windows,
    .train_blocks = train_blocks,
    .train_histories = train_histories,
    .train_linear = train_linear,
    .judge_rows = judge_rows,
    .cholesky = cholesky,
    .whiten = whiten,
    .solve_least_squares = solve_least_squares,
    .top_products = top_products,
    .pair_products = pair_products,
    .nearest = nearest,
};

}  // namespace shallownet::SN_ISA

SN_END_TARGET
