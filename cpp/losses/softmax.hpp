#pragma once

#include "losses/loss.hpp"
#include "simd/math.hpp"

namespace shallownet::SN_ISA {

struct Exponentials {
  float shift;  // the highest score
  float total;
};

// Overwrites each score s with e^(s - shift). Rewrites, unchanged, up to kLanes floats past the
// end.
SN_INLINE Exponentials exponentiate(float* s, size_t count) {
  Vec highest = splat(s[0]);
  for (size_t at = 0; at < count; at += kLanes) {
    highest = first_lanes(count - at) ? max(load(s + at), highest) : highest;
  }
  const float shift = -least(-highest);

  Vec totals{};
  for (size_t at = 0; at < count; at += kLanes) {
    const IntVec inside = first_lanes(count - at);
    const Vec scores = load(s + at);
    const Vec e = exp_nonpositive(where(inside, scores - shift));
    totals += where(inside, e);
    store(s + at, inside ? e : scores);
  }
  return {shift, sum(totals)};
}

// For scores s and the right index t, with p = e^s / sum(e^s):
//     value = -log p[t],    mistake[j] = (j == t) - p[j]
struct Softmax {
  static constexpr std::string_view kName = "softmax";

  // Leaves the floats past the end unchanged: they may be the next row's.
  static float judge_row(float* s, size_t count, size_t t) {
    const float right = s[t];
    const auto [shift, total] = exponentiate(s, count);
    for (size_t at = 0; at < count; at += kLanes) {
      store(s + at, load(s + at) * (first_lanes(count - at) ? splat(-1 / total) : splat(1)));
    }
    s[t] += 1;
    return shift - right + std::log(total);
  }

  // The curvature is at most 2 p (1 - p) for the right index's p, and never above 1 / 2.
  static void implicit_row(const float*, size_t count, size_t t, float* g, const float* a,
                           float q) {
    const float wrong = std::min(std::max(g[t], a[t]), 0.5f);
    const float share = 1 / (1 + q * 2 * wrong * (1 - wrong));
    for (size_t j = 0; j < count; ++j) g[j] = share * (g[j] - a[j]);
  }
};

}  // namespace shallownet::SN_ISA
