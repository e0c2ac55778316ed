#pragma once

#include "sources/example.hpp"
#include "sources/negatives.hpp"

namespace shallownet::SN_ISA {

// The rows of a sparse matrix, each shuffled and cut into examples of a few observed entries. For
// each of those an example draws some columns from the noise distribution, as negatives with label
// 0. A draw that the row has may be dropped, and is not repeated, so sampling ends even in a full
// row.
//
// An entry of weight w is taken w times, rounded at random. One step w times as long could diverge.
class HistorySource {
 public:
  using Options = HistoryOptions;

  static size_t count_tasks(const Options& options) {
    return ceil_div(options.labels.rows(), rows_in_task(options));
  }

  explicit HistorySource(const Options& options)
      : options_(options),
        order_(options.labels.rows(), Random(options.seed).peek(0)),
        negatives_(options.noise, options.max_observed * options.negatives),
        in_row_(options.negatives > 0 ? options.noise.size() : 0),
        outputs_(options.max_observed * (1 + options.negatives)),
        labels_(outputs_.size() + kLanes) {}

  ExampleSize largest() const { return {1, outputs_.size()}; }

  template <class Sink>
  void feed(size_t task, Sink& sink) {
    const SparseRows& matrix = options_.labels;
    Random random = Random(options_.seed).fork(options_.independent_rows ? 1 : 1 + task);
    if (options_.negatives > 0) negatives_.restart(Random(random.next()));

    // The task's entries are listed first, so that their rows can be announced well ahead.
    const size_t first = task * rows_in_task(options_);
    const size_t rows = std::min(rows_in_task(options_), matrix.rows() - first);
    entries_.clear();
    ends_.clear();
    for (size_t row = order_[first]; ends_.size() < rows; row = order_.after(row)) {
      if (ends_.size() + 2 < rows) prefetch_row(order_.after(order_.after(row)));
      list_shuffled(row, random);
      ends_.push_back(entries_.size());
    }
    for (size_t done = 0, row = order_[first]; done < rows; ++done, row = order_.after(row)) {
      if (done + 1 < rows) sink.expect_input(static_cast<uint32_t>(order_.after(row)), 1);
      const size_t begin = done == 0 ? 0 : ends_[done - 1];
      if (!feed_row(static_cast<uint32_t>(row), begin, ends_[done], sink)) return;
    }
  }

 private:
  static constexpr size_t kEntriesPerTask = 4096;
  static constexpr size_t kLookAhead = 16;

  struct Entry {
    uint32_t column;
    float label;
  };

  static size_t rows_in_task(const Options& options) {
    if (options.independent_rows) return 1;
    return kEntriesPerTask * options.labels.rows() / (options.labels.offsets.back() + 1) + 1;
  }

  SN_INLINE void prefetch_row(size_t row) const {
    __builtin_prefetch(options_.labels.columns.data() + options_.labels.offsets[row]);
    __builtin_prefetch(options_.labels.values.data() + options_.labels.offsets[row]);
  }

  void list_shuffled(size_t row, Random& random) {
    const SparseRows& matrix = options_.labels;
    const size_t listed = entries_.size();
    for (size_t at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const float times = options_.weights.empty() ? 1 : options_.weights[at] + random.uniform();
      for (auto left = static_cast<size_t>(times); left > 0; --left) {
        entries_.emplace_back();
        Entry& other =
            entries_[listed + random.below(static_cast<uint32_t>(entries_.size() - listed))];
        entries_.back() = other;
        other = {matrix.columns[at], matrix.values[at]};
      }
    }
  }

  template <class Sink>
  SN_INLINE bool feed_row(const uint32_t row, size_t begin, size_t end, Sink& sink) {
    mark(row, true);
    // Examples of nearly equal size: a last one of a single entry would have few negatives.
    for (size_t at = begin, left = ceil_div(end - begin, options_.max_observed); left > 0; --left) {
      const size_t observed = (end - at) / left;
      for (size_t i = 0; i < observed; ++i, ++at) {
        sink.expect_output(entries_[std::min(at + kLookAhead, entries_.size() - 1)].column, 1);
        outputs_[i] = entries_[at].column;
        labels_[i] = entries_[at].label;
      }
      std::fill(labels_.data() + observed, labels_.data() + options_.max_observed, 0.0f);
      uint32_t* const last = negatives_.take(
          observed * options_.negatives, [&](uint32_t column) { return in_row_[column]; },
          outputs_.data() + observed, sink);
      const LabelledExample example{
          std::span<const uint32_t, 1>(&row, 1), {outputs_.data(), last}, observed, labels_.data()};
      if (!sink.train(example)) return false;
    }
    mark(row, false);
    return true;
  }

  void mark(size_t row, bool present) {
    if (options_.negatives == 0 || !options_.drops_known) return;
    for (const uint32_t column : options_.labels.columns_of(row)) in_row_[column] = present;
  }

  const Options& options_;
  Hops order_;
  NegativeRing negatives_;
  std::vector<bool> in_row_;
  std::vector<Entry> entries_;
  std::vector<size_t> ends_;  // of each row in entries_
  std::vector<uint32_t> outputs_;
  std::vector<float> labels_;
};

}  // namespace shallownet::SN_ISA
