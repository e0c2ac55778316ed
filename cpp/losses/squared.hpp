#pragma once

#include "losses/loss.hpp"

namespace shallownet::SN_ISA {

// For a score s and any label y:
//     value = (y - s)^2 / 2,    mistake = y - s
struct Squared {
  static constexpr std::string_view kName = "squared";

  static SN_INLINE Judgement judge(Vec s, Vec y) { return {0.5f * (y - s) * (y - s), y - s}; }

  static SN_INLINE Vec implicit_step(Vec, Vec, Vec g, Vec a, Vec q) { return (g - a) / (1 + q); }
};

}  // namespace shallownet::SN_ISA
