#pragma once

#include "simd/product.hpp"
#include "simd/transpose.hpp"

namespace shallownet::SN_ISA {

// Each row's two least scores, offset[c] + z . panel[c], over all centres c.
//
// A lane is a row, so no step works across lanes. With few centres and features, such steps would
// take longer than the products.
class TwoNearest {
 public:
  static constexpr size_t kRows = 64;

  explicit TwoNearest(size_t features) : turned_(round_up(features, 4) * kRows) {}

  // Takes up to kRows padded rows.
  void start(ConstMatrix Z) {
    features_ = Z.columns;
    transpose({Z.data, Z.rows, round_up(features_, 4), Z.stride}, turned_.data(), kRows);
    for (size_t i = 0; i < kRows; i += kLanes) {
      Vec sum{};
      for (size_t j = 0; j < features_; ++j) {
        const Vec z = load(turned_.data() + j * kRows + i);
        sum += z * z;
      }
      store(squares + i, sum);
      store(best + i, splat(std::numeric_limits<float>::infinity()));
      store(second + i, load(best + i));
      store(labels + i, Vec{});
    }
  }

  // The centres are numbered from `first`.
  void score(Strided centres, const float* offsets, size_t first) {
    multiply(
        centres, {turned_.data(), features_, kRows, kRows}, [&](size_t c, size_t i, Vec cells) {
          const Vec score = cells + offsets[c], before = load(best + i);
          store(labels + i, score < before ? splat(static_cast<int>(first + c)) : load(labels + i));
          store(second + i, min(load(second + i), max(score, before)));
          store(best + i, min(score, before));
        });
  }

  float squares[kRows], best[kRows], second[kRows], labels[kRows];

 private:
  AlignedFloats turned_;
  size_t features_ = 0;
};

}  // namespace shallownet::SN_ISA
