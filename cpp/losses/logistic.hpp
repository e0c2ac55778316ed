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
};

}  // namespace shallownet::SN_ISA
