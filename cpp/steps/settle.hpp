#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

// Calls use(cell, scale) for the weights of the features begin .. end - 1.
template <class Use>
SN_INLINE void for_each_weight(const LinearData& data, size_t begin, size_t end, Use use) {
  const auto visit = [&](auto scale_of) __attribute__((always_inline)) {
    if (data.X.offsets && data.outputs > 1) {
      const size_t width = round_up(data.outputs, 4);
      for (size_t j = begin; j < end; ++j) {
        for (size_t first = j * width; first < (j + 1) * width; first += 4) {
          SN_INDEPENDENT
          for (size_t k = 0; k < 4; ++k) use(first + k, scale_of(j));
        }
      }
      return;
    }
    const size_t stride = round_up(data.X.features, kCacheLineFloats);
    for (size_t k = 0; k < data.outputs; ++k) {
      SN_INDEPENDENT
      for (size_t j = begin; j < end; ++j) use(k * stride + j, scale_of(j));
    }
  };
  if (data.scale.empty()) return visit([](size_t) { return 1.0f; });
  visit([scale = data.scale.data()](size_t j) { return scale[j]; });
}

// The part of m steps that touches every weight, done once for them all. With m rows holding about
// as many non-zeros as there are features, a step's cost stays in proportion to its non-zeros.
//
// For the rate r, and penalties l2 and l1 that are carried over to the scaled features:
//     G += (W - W as last settled) / (r n),    W += m r G        if the rule remembers
//     the sum += m W                                             if it averages
//     W = soft_threshold(W, m r l1) / (1 + m r l2)
inline void settle(const LinearData& data, const LinearState& state, const LinearOptions& options,
                   size_t copy, size_t steps, size_t begin, size_t end) {
  float *const W = state.weights.row(copy), *const G = state.totals.row(copy);
  const float m = static_cast<float>(steps), length = m * options.rate;
  const auto shrink = [l2 = length * options.l2, l1 = length * options.l1](float weight,
                                                                           float scale) {
    return (weight - std::min(std::max(weight, -l1 * scale), l1 * scale)) /
           (1 + l2 * scale * scale);
  };
  if (options.rule == LinearRule::kRemembered) {
    float* const settled = state.settled.row(copy);
    const float share =
        static_cast<float>(state.weights.rows) / (options.rate * static_cast<float>(data.X.rows));
    for_each_weight(data, begin, end, [=](size_t at, float scale) {
      G[at] += share * (W[at] - settled[at]);
      settled[at] = W[at] = shrink(W[at] + length * G[at], scale);
    });
  } else if (options.rule == LinearRule::kAveraged) {
    for_each_weight(data, begin, end, [=](size_t at, float scale) {
      G[at] += m * W[at];
      W[at] = shrink(W[at], scale);
    });
  } else {
    for_each_weight(data, begin, end,
                    [=](size_t at, float scale) { W[at] = shrink(W[at], scale); });
  }
}

// The sums of the squares and of the magnitudes of the weights on the caller's features.
inline std::pair<double, double> weight_norms(const LinearData& data, const float* W,
                                              const Parallel& parallel) {
  const bool by_feature = data.X.offsets && data.outputs > 1;
  const size_t d = data.X.features, width = round_up(data.outputs, 4);
  const size_t grain = round_up(rows_per_task(data.outputs), kCacheLineFloats);
  std::vector<std::pair<double, double>> parts(ceil_div(d, grain));
  parallel_ranges(parallel, d, grain, [&](size_t begin, size_t end) {
    Vec squares{}, magnitudes{};
    const auto add = [&](Vec weights) { squares += weights * weights, magnitudes += abs(weights); };
    for (size_t j = begin; j < end; j += by_feature ? 1 : kLanes) {
      if (by_feature) {
        for (size_t k = 0; k < width; k += kLanes) {
          add(where(first_lanes(width - k), load(W + j * width + k)) *
              (data.scale.empty() ? 1 : data.scale[j]));
        }
        continue;
      }
      const Vec scale = data.scale.empty() ? splat(1) : load(&data.scale[j]);
      for (size_t k = 0; k < data.outputs; ++k)
        add(load(W + k * round_up(d, kCacheLineFloats) + j) * scale);
    }
    parts[begin / grain] = {sum(squares), sum(magnitudes)};
  });
  std::pair<double, double> total;
  for (const auto& part : parts) total.first += part.first, total.second += part.second;
  return total;
}

}  // namespace shallownet::SN_ISA
