#pragma once

#include "losses/logistic.hpp"
#include "losses/softmax.hpp"

namespace shallownet::SN_ISA {

// Each leading score s[i] has a softmax of its own, against the others. With Z = sum of e^s[j]
// over those others:
//     value = sum over i of -log(e^s[i] / (e^s[i] + Z))
// That is the logistic loss of s[i] - log Z, so the leading scores share the work on Z.
struct SampledSoftmax {
  static constexpr std::string_view kName = "sampled_softmax";

  static SN_INLINE float judge_pairs(float* s, size_t count, size_t leading) {
    if (leading == count) {
      std::fill_n(s, count, 0.0f);
      return 0;
    }
    const Exponentials rivals = exponentiate(s + leading, count - leading);
    const float log_z = rivals.shift + std::log(rivals.total);
    Vec total{}, pull{};
    for (size_t i = 0; i < leading; i += kLanes) {
      const IntVec inside = first_lanes(leading - i);
      const Judgement each = Logistic::judge(load(s + i) - log_z, splat(1));
      total += where(inside, each.value);
      pull += where(inside, each.mistake);
      store(s + i, inside ? each.mistake : load(s + i));
    }
    scale(s + leading, count - leading, -sum(pull) / rivals.total);
    return sum(total);
  }
};

}  // namespace shallownet::SN_ISA
