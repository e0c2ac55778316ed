#pragma once

#include "sources/example.hpp"

namespace shallownet::SN_ISA {

// The observed entries of a matrix, cut into a grid of blocks (Gemulla et al. 2011). An example is
// a few entries of one row within one block.
//
// A task is a block, and the tasks go through the grid's diagonals in turn. Each waits for the two
// tasks of the diagonal before that had its rows and its columns. So no two threads ever share a
// row, no thread waits for a whole diagonal, and the result does not depend on timing.
class BlockSource {
 public:
  struct Options : BlockOptions {
    std::span<std::atomic<bool>> finished;  // for each task
    size_t output_floats;                   // the size of the output table
  };

  static size_t count_tasks(const BlockOptions& options) { return options.blocks.rows(); }

  explicit BlockSource(const Options& options) : options_(options) {}

  ExampleSize largest() const { return {1, options_.max_observed}; }

  template <class Sink>
  void feed(size_t task, Sink& sink) {
    const size_t groups = options_.groups, turn = task / groups, row_group = task % groups;
    if (turn > 0) {
      const auto before = options_.finished.subspan((turn - 1) * groups);
      if (!sink.wait_for(before[row_group]) || !sink.wait_for(before[(row_group + 1) % groups])) {
        return;
      }
    }
    const size_t column_group = (row_group + turn + options_.seed % groups) % groups;
    if (feed_block(row_group * groups + column_group, sink)) {
      options_.finished[task].store(true, std::memory_order_release);
    }
  }

 private:
  static constexpr size_t kLookAhead = 16;

  template <class Sink>
  SN_INLINE bool feed_block(size_t block, Sink& sink) {
    const uint32_t* const rows = options_.rows.data();
    const uint32_t* const columns = options_.blocks.columns.data();
    const size_t end = options_.blocks.offsets[block + 1];
    const bool fetch_outputs = options_.output_floats > options_.groups * kCachedFloats;
    for (size_t at = options_.blocks.offsets[block]; at < end;) {
      const size_t first = at, stop = std::min(end, first + options_.max_observed);
      do {
        if (fetch_outputs) sink.expect_output(columns[std::min(at + kLookAhead, end - 1)], 1);
      } while (++at < stop && rows[at] == rows[first]);
      sink.expect_input(rows[std::min(at + kLookAhead, end - 1)], 1);
      const size_t size = at - first;
      const LabelledExample example{
          std::span<const uint32_t, 1>(rows + first, 1),
          {columns + first, size},
          size,
          options_.blocks.values.data() + first,
          options_.weights.empty() ? nullptr : options_.weights.data() + first};
      if (!sink.train(example)) return false;
    }
    return true;
  }

  const Options& options_;
};

}  // namespace shallownet::SN_ISA
