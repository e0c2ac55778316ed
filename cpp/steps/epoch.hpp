#pragma once

namespace shallownet::SN_ISA {

// Joins a source to a step on one thread: it applies the rate, adds up the loss, and listens for
// cancellation.
template <class Step>
class Sink {
 public:
  Sink(Step& step, Worker& worker)
      : step_(step),
        worker_(worker),
        examples_per_poll_(kMultiplicationsPerPoll / step.cost() + 1) {}

  SN_INLINE void expect_input(uint32_t row, size_t uses) { step_.expect_input(row, uses); }
  SN_INLINE void expect_output(uint32_t row, size_t uses) { step_.expect_output(row, uses); }
  bool wait_for(const std::atomic<bool>& flag) { return worker_.wait_for(flag); }

  template <class Example>
  SN_INLINE bool train(const Example& example) {
    total += step_.train(example, rate);
    if (++unpolled_ < examples_per_poll_) return true;
    unpolled_ = 0;
    return !worker_.cancelled();
  }

  float rate = 0;
  LossTotal total;

 private:
  static constexpr size_t kMultiplicationsPerPoll = size_t{1} << 22;

  Step& step_;
  Worker& worker_;
  size_t examples_per_poll_;
  size_t unpolled_ = 0;
};

// One epoch of stochastic gradient descent: any source into any step, on all threads.
template <class Source, class Step, class Model>
LossTotal run_epoch(const Model& model, const typename Source::Options& options, Rates rates,
                    const Parallel& parallel) {
  const size_t tasks = Source::count_tasks(options);
  std::vector<LossTotal> totals(tasks);  // so that their sum does not depend on who ran which
  run_workers(parallel, tasks, [&](Worker& worker) {
    Source source(options);
    Step step(model, source.largest());
    Sink sink(step, worker);
    while (const auto task = worker.next_task()) {
      const double progress = (static_cast<double>(*task) + 0.5) / static_cast<double>(tasks);
      sink.rate = static_cast<float>(rates.first + (rates.last - rates.first) * progress);
      source.feed(*task, sink);
      totals[*task] = std::exchange(sink.total, {});
    }
  });
  LossTotal total;
  for (const LossTotal& part : totals) total += part;
  return total;
}

}  // namespace shallownet::SN_ISA
