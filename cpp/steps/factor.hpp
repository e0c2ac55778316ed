#pragma once

#include "losses/loss.hpp"
#include "simd/tile.hpp"
#include "sources/example.hpp"
#include "steps/shared_table.hpp"

namespace shallownet::SN_ISA {

// The factor step: m input rows U against n output rows V, with an element-wise or row-wise loss.
//
// Objective: loss(H V^T), where the hidden vectors H are U itself or, pooled, the mean of its rows.
// Update, from the values before the step:
//     G = rate * mistake(H V^T)
//     U += G V
//     V += G^T H
// Pooled, every input row takes the whole of G V, as in word2vec: the gradient step, at m times
// the rate.
template <class Loss>
class FactorStep {
 public:
  // `largest` has room for any example to come.
  FactorStep(const FactorModel& model, const Example& largest, size_t threads)
      : input_(model.input, threads),
        output_(model.output, threads),
        pooled_(model.pool_inputs),
        width_(round_up(model.input.columns, kLanes)),
        u_(largest.inputs.size()),
        v_(largest.outputs.size()),
        h_(pooled_ ? 1 : u_.size()),
        scratch_((h_.size() + 1) * width_),
        judge_(h_.size() * v_.size()) {
    for (size_t i = 0; i < h_.size(); ++i) h_[i] = scratch_.data() + i * width_;
    pooled_change_ = scratch_.data() + h_.size() * width_;
  }

  // About how many multiplications the largest example takes.
  size_t cost() const { return (h_.size() * v_.size() + u_.size()) * width_; }

  SN_INLINE void prefetch(const Example& example) const {
    for (size_t j = 0; j < std::min<size_t>(example.n_outputs, 16); ++j)
      output_.prefetch(example.outputs[j]);
  }

  SN_INLINE void train(const Example& example, float rate, LossTotal& total) {
    const size_t m = example.n_inputs, n = example.n_outputs;
    for (size_t i = 0; i < m; ++i) u_[i] = input_.use(example.inputs[i]);
    for (size_t j = 0; j < n; ++j) v_[j] = output_.use(example.outputs[j]);
    const Rows U{u_.data(), m}, V{v_.data(), n}, H{h_.data(), pooled_ ? 1 : m};
    judge_.expect(H.count, n, example.target);

    gather_hidden(U);
    float* const G = judge_.scores();
    dot_products(H, V, width_, G);
    total.sum += judge_.to_mistakes(rate);
    total.predictions += H.count;

    if (pooled_) {
      static constexpr float kOne = 1;
      const Rows change{&pooled_change_, 1};
      std::fill_n(pooled_change_, width_, 0.0f);
      add_combinations(change, {G, n, 1}, V, width_);
      add_combinations(U, {&kOne, 0, 0}, change, width_);
    } else {
      add_combinations(U, {G, n, 1}, V, width_);
    }
    add_combinations(V, {G, 1, n}, H, width_);
  }

 private:
  SN_INLINE void gather_hidden(Rows U) {
    if (pooled_) {
      const float share = 1.0f / static_cast<float>(U.count);
      std::fill_n(h_[0], width_, 0.0f);
      add_combinations({h_.data(), 1}, {&share, 0, 0}, U, width_);
    } else {
      for (size_t i = 0; i < U.count; ++i) {
        for (size_t at = 0; at < width_; at += kLanes) store(h_[i] + at, load(U.row[i] + at));
      }
    }
  }

  SharedTable input_;
  SharedTable output_;
  bool pooled_;
  size_t width_;
  std::vector<float*> u_, v_, h_;
  AlignedFloats scratch_;
  float* pooled_change_;
  Judge<Loss> judge_;
};

}  // namespace shallownet::SN_ISA
