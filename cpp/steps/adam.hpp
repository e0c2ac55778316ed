#pragma once

#include "simd/math.hpp"

namespace shallownet::SN_ISA {

// Adam (Kingma and Ba 2015), for the mean g of a batch's negative gradients at step t:
//     m += (1 - b1) (g - m),    v += (1 - b2) (g^2 - v)
//     w += rate * min(1, t / warm-up) * m / (1 - b1^t) / (sqrt(v / (1 - b2^t)) + 1e-8)
class Adam {
 public:
  Adam(size_t moments, double rate, size_t steps, size_t recent_steps) : moments_(moments) {
    const double t = static_cast<double>(steps + 1), root = std::sqrt(1 - std::pow(kSecond, t));
    const double first = 1 - std::pow(kFirst, static_cast<double>(recent_steps + 1));
    rate_ = static_cast<float>(rate * std::min(1.0, t / kWarmUp) * root / first);
    floor_ = static_cast<float>(1e-8 * root);
  }

  Adam paced(float pace) const {
    Adam result = *this;
    result.rate_ *= pace;
    return result;
  }

  SN_INLINE void move(float* w, Vec g) const {
    const Vec m = kFirst * load(w + moments_) + (1 - kFirst) * g;
    const Vec v = kSecond * load(w + 2 * moments_) + (1 - kSecond) * g * g;
    store(w + moments_, m);
    store(w + 2 * moments_, v);
    add_to(w, rate_ * m / (sqrt(v) + floor_));
  }

 private:
  static constexpr float kFirst = 0.9f, kSecond = 0.99f, kWarmUp = 50;

  size_t moments_;
  float rate_;
  float floor_;
};

}  // namespace shallownet::SN_ISA
