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
struct TargetExample {
  std::span<const uint32_t> inputs;
  std::span<const uint32_t> outputs;
  size_t target;
};

// One input row, and a label for each output row. The leading outputs were observed, and the rest
// sampled. The labels may be read a whole vector past their end.
struct LabelledExample {
  std::span<const uint32_t, 1> inputs;
  std::span<const uint32_t> outputs;
  size_t observed;
  const float* labels;
  const float* weights = nullptr;  // likewise, of an element-wise loss; null means ones
};

struct ExampleSize {
  size_t inputs;
  size_t outputs;
};

}  // namespace shallownet::SN_ISA
