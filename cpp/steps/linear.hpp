#pragma once

#include "steps/output_judge.hpp"
#include "steps/weight_layouts.hpp"

namespace shallownet::SN_ISA {

// The linear step, on one thread. It minimizes the mean weighted loss of s = W x + b, plus the
// penalty that steps/settle.hpp applies.
//
// Update, for an example of weight w:
//     W += rate * w * d x^T,    b += intercept_rate * w * d
// In the plain rules d is the mistake at s. In the others it is the implicit step, with the q by
// which a change of 1 would move the scores, so that no row can overshoot.
//
// The remembering rule also keeps each example's mistake a, takes the step from there, and lets the
// weights drift along the mean of w a x^T in its place. The noise then dies away at a constant rate
// (Point-SAGA; Defazio 2016). At rate = 1 / (l2 n) the drift and the penalty cancel, which leaves
// dual coordinate ascent.
template <class Layout>
class LinearStep {
 public:
  LinearStep(const LinearData& data, const LinearState& state, const LinearOptions& options,
             size_t thread)
      : layout(data),
        data_(data),
        options_(options),
        memory_(state.memory),
        reader_(data),
        judge_(data.loss, data.outputs, options.rule >= LinearRule::kImplicit),
        W_(state.weights.row(thread % state.weights.rows)),
        totals_(state.totals.row(thread % state.weights.rows)),
        b_(state.intercepts.row(thread)),
        share_(static_cast<float>(state.intercepts.rows) / static_cast<float>(data.X.rows)) {}

  // Returns the summed loss. The first `count` rows are trained, and later ones only announced.
  double train(const size_t* rows, size_t count) {
    double total = 0;
    for (size_t at = 0; at < count; ++at) {
      const size_t later = rows[at + kLookAhead];
      reader_.expect_start(later);
      reader_.expect(rows[at + kLookAhead / 2]);
      __builtin_prefetch(data_.labels.row(later));
      if (!data_.weights.empty()) __builtin_prefetch(&data_.weights[later]);
      if (memory_.rows) __builtin_prefetch(memory_.row(later), 1);
      total += train_row(rows[at]);
    }
    return total;
  }

  static constexpr size_t kLookAhead = 8;

  Layout layout;
  size_t unsettled = 0;  // steps since the weights were last settled

 private:
  // Most classes hardly move. What is dropped stays out of the memory too, so it is only put off.
  static SN_INLINE void drop_small_changes(float* d, size_t k) {
    float largest = 0;
    for (size_t j = 0; j < k; ++j) largest = std::max(largest, std::abs(d[j]));
    for (size_t j = 0; j < k; ++j) d[j] *= std::abs(d[j]) > Layout::kSmallChange * largest;
  }

  SN_INLINE float train_row(size_t row) {
    const size_t k = data_.outputs;
    const float w = data_.weights.empty() ? 1 : data_.weights[row];
    const float rate = options_.rate, b_rate = options_.intercept_rate;
    float *const s = judge_.scores(), *const d = judge_.changes(), *const b_totals = b_ + k;
    float* const a = memory_.rows ? memory_.row(row) : nullptr;

    const FeatureRow x = layout.read(reader_, row);
    if (options_.rule == LinearRule::kRecount) [[unlikely]] {
      for (size_t j = 0; j < k; ++j) b_totals[j] += d[j] = share_ * w * a[j];
      layout.add(totals_, x, d);
      return 0;
    }
    layout.score(W_, x, s);
    for (size_t j = 0; j < k; ++j) s[j] += b_[j];
    const float loss = judge_(data_.labels.row(row), a, w * (rate * x.square + b_rate) + 1e-30f);

    if (Layout::kSmallChange > 0 && a && k > 2) drop_small_changes(d, k);
    const float pull = x.square > options_.longest ? w * std::sqrt(options_.longest / x.square) : w;
    bool moves = false;
    for (size_t j = 0; j < k; ++j) {
      const float change = pull * d[j];
      b_[j] += b_rate * (change + (a ? b_totals[j] : 0));
      if (a) a[j] += d[j], b_totals[j] += share_ * change;
      d[j] = rate * change;
      moves |= change != 0;
    }
    for (size_t j = k; j % 4 != 0; ++j) d[j] = 0;
    if (moves) layout.add(W_, x, d);
    if (moves && options_.rule == LinearRule::kAveraged) {
      // Settling adds the weights once for each step, but the earlier steps lacked this change.
      scale(d, k, -static_cast<float>(unsettled));
      layout.add(totals_, x, d);
      for (size_t j = 0; j < k; ++j) b_totals[j] += d[j] / rate * b_rate;
    }
    ++unsettled;
    return w * loss;
  }

  const LinearData& data_;
  const LinearOptions& options_;
  Matrix memory_;
  RowReader reader_;
  OutputJudge judge_;
  float* W_;
  float* totals_;
  float* b_;
  float share_;  // of an example in a copy's mean: the copies' own mean then has 1 / n of it
};

}  // namespace shallownet::SN_ISA
