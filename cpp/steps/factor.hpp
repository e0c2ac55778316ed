#pragma once

#include "simd/tile.hpp"
#include "sources/example.hpp"
#include "steps/judges.hpp"
#include "steps/shared_table.hpp"
#include "steps/updates.hpp"

namespace shallownet::SN_ISA {

// The factor step: m input rows U against n output rows V. The Judge brings the loss, and the
// Update any penalty and bounds.
//
// Objective: loss(H V^T), where the hidden vectors H are U itself or, pooled, the mean of its rows.
// Update:
//     G = rate * mistake(H V^T)
//     U += G V
//     V += G^T H
// A row that V lists twice may meet its own earlier update: see backpropagate.
// Pooled, every input row takes the whole of G V, as in word2vec: the gradient step, at m times
// the rate.
template <class Judge, class Update, bool Pooled = false>
class FactorStep {
 public:
  FactorStep(const FactorModel& model, ExampleSize largest)
      : input_(model.input, model.hot_inputs),
        output_(model.output, model.hot_outputs),
        width_(round_up(model.input.columns, kLanes)),
        max_hidden_(Pooled ? 1 : largest.inputs),
        u_(largest.inputs),
        v_(largest.outputs),
        mean_(width_),
        hidden_change_(max_hidden_ * width_),
        frozen_inputs_(model.frozen_inputs),
        judge_(max_hidden_ * largest.outputs),
        update_(model, largest) {}

  // About how many multiplications the largest example takes.
  size_t cost() const { return (max_hidden_ * v_.size() + u_.size()) * width_; }

  SN_INLINE void expect_input(uint32_t row, size_t uses) { input_.expect(row, uses); }
  SN_INLINE void expect_output(uint32_t row, size_t uses) {
    output_.expect(row, uses);
    update_.expect_output(row);
  }

  template <class Example>
  SN_INLINE LossTotal train(const Example& example, float rate) {
    const Rows U = input_.rows(example.inputs, u_.data());
    const Rows V = output_.rows(example.outputs, v_.data());
    const Rows H = Pooled ? Rows{&mean_row_, 1} : U;
    judge_.expect(H.count, example);
    update_.expect(example, rate);
    if (Pooled) average(U, mean_row_);

    float* const G = judge_.scores();
    dot_products(H, V, width_, G);
    const LossTotal loss = judge_.to_mistakes(example, rate);
    constexpr bool kSingle = Pooled || decltype(example.inputs)::extent == 1;
    backpropagate<kSingle>(H, V, G, width_, hidden_change_.data(), update_.move_outputs());

    for (size_t i = 0; i < U.count; ++i) {
      if (!frozen_inputs_.empty() && frozen_inputs_[example.inputs[i]]) continue;
      float* const row = U.row[i];
      const float* const change = hidden_change_.data() + (Pooled ? 0 : i * width_);
      const auto move = update_.move_inputs().row(i);
      SN_PRAGMA(GCC unroll 4)
      for (size_t at = 0; at < width_; at += kLanes)
        move(row + at, load(row + at), load(change + at));
    }
    update_.finish(U, V);
    return loss;
  }

 private:
  SN_INLINE void average(Rows rows, float* mean) const {
    const float share = 1.0f / static_cast<float>(rows.count);
    // Rows are padded to whole cache lines, and taking a line at a time shortens the inner loop.
    constexpr size_t kPerLine = kCacheLineFloats / kLanes;
    for (size_t line = 0; line < width_; line += kCacheLineFloats) {
      Vec sums[kPerLine] = {};
      for (size_t i = 0; i < rows.count; ++i) {
        SN_UNROLL
        for (size_t k = 0; k < kPerLine; ++k) sums[k] += load(rows.row[i] + line + k * kLanes);
      }
      SN_UNROLL
      for (size_t k = 0; k < kPerLine; ++k) store(mean + line + k * kLanes, share * sums[k]);
    }
  }

  SharedTable input_;
  SharedTable output_;
  size_t width_;
  size_t max_hidden_;
  std::vector<float*> u_, v_;
  AlignedFloats mean_;
  float* const mean_row_ = mean_.data();
  AlignedFloats hidden_change_;
  std::span<const bool> frozen_inputs_;
  Judge judge_;
  Update update_;
};

}  // namespace shallownet::SN_ISA
