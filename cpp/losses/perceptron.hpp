#pragma once

#include "losses/loss.hpp"

namespace shallownet::SN_ISA {

// For a score s and a label's sign y:
//     value = max(0, -y s),    mistake = y where y s <= 0
struct Perceptron {
  static constexpr std::string_view kName = "perceptron";

  static SN_INLINE Judgement judge(Vec s, Vec label) {
    const Vec y = sign_of(label);
    return {max(Vec{}, -y * s), where(y * s <= 0, y)};
  }
};

// For the right index t and the first highest other index r:
//     value = max(0, s[r] - s[t]),    mistake = 1 at t and -1 at r where s[t] <= s[r]
struct MulticlassPerceptron {
  static constexpr std::string_view kName = "multiclass_perceptron";

  static float judge_row(float* s, size_t count, size_t t) {
    size_t r = t == 0 && count > 1;
    for (size_t j = 0; j < count; ++j) r = j != t && s[j] > s[r] ? j : r;
    const float shortfall = s[r] - s[t];
    std::fill_n(s, count, 0.0f);
    if (shortfall < 0) return 0;
    s[t] += 1;
    s[r] -= 1;
    return shortfall;
  }
};

}  // namespace shallownet::SN_ISA
