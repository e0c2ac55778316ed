#pragma once

#include "sources/example.hpp"

namespace shallownet::SN_ISA {

// Feeds one task's examples to a step. Each is drawn a few steps before its turn, so that its
// rows are on their way from memory meanwhile.
template <class Source, class Step>
class Feeder {
 public:
  Feeder(Source& source, Step& step) : source_(source), step_(step) {
    queue_.fill(source.blank_example());
  }

  LossTotal run(size_t task, float rate, Worker& worker) {
    const size_t steps_per_poll = kMultiplicationsPerPoll / step_.cost() + 1;
    LossTotal total;
    size_t drawn = 0;
    source_.start(task);
    for (size_t done = 0, next_poll = steps_per_poll;; ++done) {
      while (drawn < done + kQueue && source_.next(queue_[drawn % kQueue])) {
        step_.prefetch(queue_[drawn++ % kQueue]);
      }
      if (done == drawn) return total;
      step_.train(queue_[done % kQueue], rate, total);
      if (done == next_poll) {
        if (worker.cancelled()) return total;
        next_poll += steps_per_poll;
      }
    }
  }

 private:
  static constexpr size_t kQueue = 4;
  static constexpr size_t kMultiplicationsPerPoll = size_t{1} << 22;

  Source& source_;
  Step& step_;
  std::array<Example, kQueue> queue_;
};

// One epoch of stochastic gradient descent: any source into any step, on all threads.
template <class Source, class Step, class Model>
LossTotal run_epoch(const Model& model, const typename Source::Options& options, Rates rates,
                    const Parallel& parallel) {
  const size_t tasks = Source::count_tasks(options);
  const size_t threads = parallel.threads_for(tasks);
  std::vector<LossTotal> totals(threads);
  run_workers(parallel, tasks, [&](Worker& worker) {
    Source source(options, model.pool_inputs);
    Step step(model, source.blank_example(), threads);
    Feeder feeder(source, step);
    LossTotal total;
    while (const auto task = worker.next_task()) {
      const double progress = (static_cast<double>(*task) + 0.5) / static_cast<double>(tasks);
      const double rate = rates.first + (rates.last - rates.first) * progress;
      total += feeder.run(*task, static_cast<float>(rate), worker);
    }
    totals[worker.index()] = total;
  });
  LossTotal total;
  for (const LossTotal& part : totals) total += part;
  return total;
}

}  // namespace shallownet::SN_ISA
