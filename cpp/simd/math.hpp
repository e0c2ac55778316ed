// Elementary functions as vector polynomials, fitted by least squares at Chebyshev nodes.
#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

// c[0] + c[1] x + c[2] x^2 + ...
template <size_t N>
SN_INLINE Vec polynomial(Vec x, const float (&c)[N]) {
  Vec result = splat(c[N - 1]);
  SN_UNROLL
  for (size_t power = N - 1; power > 0; --power) result = result * x + c[power - 1];
  return result;
}

// e^x for x <= 0, as 2^n 2^f with a whole n and |f| <= 1/2. Never below 2^-100.
SN_INLINE Vec exp_nonpositive(Vec x) {
  constexpr float kLog2E = 1.44269504f;
  // Adding this rounds to a whole number, which then stands in the low bits.
  constexpr float kRounder = 0x1.8p23f;
  constexpr float kCoefficients[] = {
      1, 0.693147188f, 0.240223489f, 0.055503571f, 0.00966637369f, 0.00133908674f};
  const Vec exponent = max(x * kLog2E, splat(-100));
  const Vec rounded = exponent + kRounder;
  const Vec fraction = exponent - (rounded - kRounder);
  return polynomial(fraction, kCoefficients) * (Vec)((((IntVec)rounded + 127) & 0xff) << 23);
}

// Within 2^-100 and 2^100.
SN_INLINE Vec exp(Vec x) {
  const Vec e = exp_nonpositive(-abs(x));
  return x > 0 ? 1 / e : e;
}

// The compiler makes one instruction of this.
SN_INLINE Vec sqrt(Vec x) {
  Vec root;
  SN_UNROLL
  for (size_t lane = 0; lane < kLanes; ++lane) root[lane] = __builtin_sqrtf(x[lane]);
  return root;
}

// log(1 + x) for 0 <= x <= 1.
SN_INLINE Vec log1p_unit(Vec x) {
  constexpr float kCoefficients[] = {0.99999981f, -0.499974494f, 0.332761766f,  -0.244996117f,
                                     0.17757024f, -0.107853679f, 0.0442141923f, -0.00857467621f};
  return x * polynomial(x, kCoefficients);
}

}  // namespace shallownet::SN_ISA
