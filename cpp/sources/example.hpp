// A source cuts an epoch into tasks and yields each task's examples. Each thread has its own:
//     static size_t count_tasks(const Options&);
//     ExampleSize largest() const;
//     void feed(size_t task, Sink& sink);
// It calls sink.train(example) for each example, until that returns false. A few examples before
// a row is needed, it calls sink.expect_input(row, uses) or sink.expect_output(row, uses), with
// about how many examples will use it.
#pragma once

namespace shallownet::SN_ISA {

// Each input row should pick outputs[target] out of the output rows.
struct Example {
  std::span<const uint32_t> inputs;
  std::span<const uint32_t> outputs;
  size_t target;
};

struct ExampleSize {
  size_t inputs;
  size_t outputs;
};

}  // namespace shallownet::SN_ISA
