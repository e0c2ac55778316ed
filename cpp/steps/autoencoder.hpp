// The layers step between a row and itself.
#pragma once

#include "losses/registry.hpp"
#include "sources/batches.hpp"
#include "sources/feature_rows.hpp"
#include "steps/layer_update.hpp"

namespace shallownet::SN_ISA {

namespace detail {

// A row far larger than the rest would throw the weights about, so it counts as one of this mean
// square.
inline constexpr float kLargestSquare = 8;

inline float weight_of(const float* x, size_t features) {
  Vec squares{};
  for (size_t j = 0; j < features; j += kLanes) squares += zero_if_nan(load(x + j) * load(x + j));
  return 1 / std::max(sum(squares) / (kLargestSquare * static_cast<float>(features)), 1.0f);
}

// A missing cell becomes 0, which is its feature's mean, and gets no noise.
inline void corrupt(const Reconstruction& job, float* x, Random random) {
  const Noise gaussian(random.next()), masks(random.next());
  for (size_t j = 0; j < job.rows.X.features; j += kLanes) {
    const Vec clean = load(x + j);
    Vec seen = clean;
    if (job.noise > 0) seen += job.noise * gaussian.normal(j);
    if (job.masking > 0) seen = masks.uniform(j) < job.masking ? load(&job.zeros[j]) : seen;
    store(x + j, where((clean == clean) & first_lanes(job.rows.X.features - j), seen));
  }
}

// Writes the mistakes of some output units, and returns their loss.
template <ElementWise Loss>
double judge_outputs(const Reconstruction& job, const LayerStep& step, const Grid& scores,
                     const Grid& targets, const Grid& mistakes, size_t first, size_t count) {
  Vec total{};
  for (size_t unit = first; unit < first + count; ++unit) {
    const float zero = job.unscaled_labels ? job.zeros[unit] : 0;
    const float spread = job.unscaled_labels ? 1 / job.rows.scale[unit] : 1;
    for (size_t j = 0; j < step.lanes(); j += kLanes) {
      const Vec label = (load(targets.row(unit) + j) - zero) * spread;
      const IntVec counts = step.in_batch(j) & (label == label);
      const auto [value, mistake] = Loss::judge(load(scores.row(unit) + j), label);
      total += where(counts, step.weights(j) * value);
      store(mistakes.row(unit) + j, where(counts, step.weights(j) * mistake));
    }
  }
  return sum(total);
}

}  // namespace detail

// Objective: the weighted mean over the rows x of the loss of network(corrupted x) against x,
// summed over the cells that are not NaN, plus the layers' penalties. steps/layer_update.hpp has
// the update.
inline ReconstructionTotals train_autoencoder(const Network& network, const Reconstruction& job,
                                              const Schedule& schedule, const Parallel& parallel) {
  using Judge = decltype(&detail::judge_outputs<Squared>);
  const Judge judge = LossList<Squared, Logistic>::with<Judge>(
      job.loss, []<class Loss>(Loss) { return &detail::judge_outputs<Loss>; });
  const size_t d = job.rows.X.features, last = network.layers.size();
  const Levels levels(network.layers, schedule.batch_size, true);
  const bool corrupted = job.has_holes || job.noise > 0 || job.masking > 0;
  const Grid clean(corrupted ? d : 0, schedule.batch_size);
  const Grid &inputs = levels.examples[0], &targets = corrupted ? clean : levels.values[0];

  std::vector<ReconstructionTotals> totals(parallel.threads);
  Batches::run(job.rows.X.rows, schedule, parallel, [&](Worker& worker, Batches batches) {
    LayerStep step(network.layers, levels, worker, true);
    LayerUpdate update(network, levels, step);
    RowReader reader(job.rows);
    double loss = 0;
    while (batches.next()) {
      const auto rows = batches.rows();
      const Random random = batches.random();
      step.start(rows.size(), random.peek(0));
      step.share(rows.size(), [&](size_t first, size_t count) {
        for (size_t i = first; i < first + count; ++i) {
          if (i + 4 < rows.size()) reader.expect(rows[i + 4]);
          reader.read_densely(rows[i], inputs.row(i));
          levels.weights.data()[i] = detail::weight_of(inputs.row(i), d);
        }
        step.by_unit(inputs, first, count, d, targets);
        if (!corrupted) return;
        for (size_t i = first; i < first + count; ++i)
          detail::corrupt(job, inputs.row(i), random.fork(i + 1));
        step.by_unit(inputs, first, count, d, levels.values[0]);
      });
      const auto judged = [&](size_t first, size_t count) {
        loss += judge(job, step, levels.values[last], targets, levels.mistakes[last], first, count);
        if (network.layers.back().tied) step.take_back(last, first, count);
      };
      if (!(step.meet() && step.forward(judged))) return;
      update.damp_inputs();
      if (!step.backward(1)) return;
      update.move(batches.adam(network));
      if (!step.meet()) return;
      worker.count_round();
    }
    totals[worker.index()] = {loss, step.penalty()};
  });
  ReconstructionTotals total;
  for (const auto& own : totals) total.loss += own.loss, total.penalty += own.penalty;
  return total;
}

}  // namespace shallownet::SN_ISA
