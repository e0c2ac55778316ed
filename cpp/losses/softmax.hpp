#pragma once

#include "losses/loss.hpp"
#include "simd/math.hpp"

namespace shallownet::SN_ISA {

// For scores s and the right index t, with p = e^s / sum(e^s):
//     value = -log p[t],    mistake[j] = (j == t) - p[j]
struct Softmax {
  static constexpr std::string_view kName = "softmax";

  // Reads and rewrites, unchanged, up to kLanes floats past the end.
  static float judge_row(float* s, size_t count, size_t t) {
    Vec highest = splat(s[t]);
    for (size_t at = 0; at < count; at += kLanes) {
      highest = first_lanes(count - at) ? max(load(s + at), highest) : highest;
    }
    float shift = highest[0];
    for (size_t lane = 1; lane < kLanes; ++lane) shift = std::max(shift, highest[lane]);
    const float shortfall = shift - s[t];

    Vec totals{};
    for (size_t at = 0; at < count; at += kLanes) {
      const IntVec inside = first_lanes(count - at);
      const Vec scores = load(s + at);
      const Vec e = exp_nonpositive(where(inside, scores - shift));
      totals += where(inside, e);
      store(s + at, inside ? e : scores);
    }
    const float total = sum(totals);
    for (size_t at = 0; at < count; at += kLanes) {
      store(s + at, load(s + at) * (first_lanes(count - at) ? splat(-1 / total) : splat(1)));
    }
    s[t] += 1;
    return shortfall + std::log(total);
  }
};

}  // namespace shallownet::SN_ISA
