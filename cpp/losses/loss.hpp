// A loss gives its value and its mistake: minus its derivative by each score.
//
// An element-wise loss judges each score against its own label:
//     static Judgement judge(Vec score, Vec label);
// A row-wise loss judges one example's scores together, against the index of the right one:
//     static float judge_row(float* scores, size_t count, size_t target);
// A pairwise loss wants each of the leading scores above all the others:
//     static float judge_pairs(float* scores, size_t count, size_t leading);
// The last two overwrite the scores with the mistakes and return the value. Their arrays have a
// vector's worth of room past the end.
//
// A convex loss of the first two kinds also has an implicit step, which cannot overshoot. Given a
// remembered mistake a and the mistake g at the score s, it is the change d for which a + d is the
// mistake at s + q d, or a safe step toward that: a dual coordinate step (Shalev-Shwartz and Zhang
// 2013). The row-wise form overwrites g with d.
//     static Vec implicit_step(Vec s, Vec label, Vec g, Vec a, Vec q);
//     static void implicit_row(const float* s, size_t count, size_t target, float* g,
//                              const float* a, float q);
#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

struct Judgement {
  Vec value;
  Vec mistake;
};

template <class Loss>
concept ElementWise = requires { &Loss::judge; };

template <class Loss>
concept RowWise = requires { &Loss::judge_row; };

template <class Loss>
concept Pairwise = requires { &Loss::judge_pairs; };

template <class Loss>
concept HasImplicitStep = requires { &Loss::implicit_step; } || requires { &Loss::implicit_row; };

// For a label of 0 or 1: -1 or 1.
SN_INLINE Vec sign_of(Vec label) { return 2 * label - 1; }

SN_INLINE void scale(float* values, size_t count, float factor) {
  for (size_t at = 0; at < count; at += kLanes) store(values + at, factor * load(values + at));
}

}  // namespace shallownet::SN_ISA
