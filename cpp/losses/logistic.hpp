#pragma once

#include "losses/loss.hpp"
#include "simd/math.hpp"

namespace shallownet::SN_ISA {

// For a score s and a label y in [0, 1]:
//     value = log(1 + e^s) - y s,    mistake = y - 1 / (1 + e^-s)
struct Logistic {
  static constexpr std::string_view kName = "logistic";

  static SN_INLINE Judgement judge(Vec s, Vec y) {
    const Vec e = exp_nonpositive(-abs(s));
    const Vec probability = (s > 0 ? splat(1) : e) / (1 + e);
    return {max(s, Vec{}) - y * s + log1p_unit(e), y - probability};
  }

  // By the highest curvature between the two mistakes.
  static SN_INLINE Vec implicit_step(Vec, Vec, Vec g, Vec a, Vec q) {
    const Vec nearest_half = max(min(max(abs(g), abs(a)), splat(0.5f)), min(abs(g), abs(a)));
    return (g - a) / (1 + q * nearest_half * (1 - nearest_half));
  }
};

}  // namespace shallownet::SN_ISA
