#pragma once

#include "simd/math.hpp"

namespace shallownet::SN_ISA {

struct Identity {
  static SN_INLINE Vec of(Vec s) { return s; }
  static SN_INLINE Vec slope(Vec) { return splat(1); }
};

// `slope` is the derivative at the score that gave the output a.
struct Relu {
  static SN_INLINE Vec of(Vec s) { return max(Vec{}, s); }
  static SN_INLINE Vec slope(Vec a) { return where(a > 0, splat(1)); }
};

struct Sigmoid {
  static SN_INLINE Vec of(Vec s) {
    const Vec e = exp_nonpositive(-abs(s));
    return (s > 0 ? splat(1) : e) / (1 + e);
  }
  static SN_INLINE Vec slope(Vec a) { return a * (1 - a); }
};

struct Tanh {
  static SN_INLINE Vec of(Vec s) { return 2 * Sigmoid::of(2 * s) - 1; }
  static SN_INLINE Vec slope(Vec a) { return 1 - a * a; }
};

template <class Use>
SN_INLINE void with_activation(Activation activation, Use use) {
  switch (activation) {
    case Activation::kRelu:
      return use(Relu{});
    case Activation::kSigmoid:
      return use(Sigmoid{});
    case Activation::kTanh:
      return use(Tanh{});
    default:
      return use(Identity{});
  }
}

}  // namespace shallownet::SN_ISA
