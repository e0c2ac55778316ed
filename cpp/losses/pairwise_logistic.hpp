#pragma once

#include "losses/logistic.hpp"

namespace shallownet::SN_ISA {

// Bayesian personalized ranking (Rendle et al. 2009), over all pairs of a leading score s[i] and
// one of the q others, s[j]:
//     value = sum over i and j of log(1 + e^(s[j] - s[i])) / q
struct PairwiseLogistic {
  static constexpr std::string_view kName = "pairwise_logistic";

  static SN_INLINE float judge_pairs(float* s, size_t count, size_t leading) {
    Vec total{}, pulls[kMaxObserved] = {};
    const Vec share = splat(1 / static_cast<float>(std::max<size_t>(count - leading, 1)));
    for (size_t j = leading; j < count; j += kLanes) {
      const IntVec inside = first_lanes(count - j);
      const Vec rivals = where(inside, load(s + j));
      const Vec weight = where(inside, share);
      Vec push{};
      for (size_t i = 0; i < leading; ++i) {
        const Judgement pair = Logistic::judge(s[i] - rivals, splat(1));
        total += weight * pair.value;
        pulls[i] += weight * pair.mistake;
        push -= weight * pair.mistake;
      }
      store(s + j, push);
    }
    for (size_t i = 0; i < leading; ++i) s[i] = sum(pulls[i]);
    return sum(total);
  }
};

}  // namespace shallownet::SN_ISA
