// A source cuts an epoch into tasks and yields each task's examples. Each thread has its own:
//     static size_t count_tasks(const Options&);
//     Example blank_example() const;    with room for any example that it yields
//     void start(size_t task);
//     bool next(Example&);              false when the task has no more
#pragma once

namespace shallownet::SN_ISA {

// Each input row should pick output `target` out of the output rows.
struct Example {
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
  size_t n_inputs = 0;
  size_t n_outputs = 0;
  size_t target = 0;
};

}  // namespace shallownet::SN_ISA
