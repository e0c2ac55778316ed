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

SN_INLINE void scale(float* values, size_t count, float factor) {
  for (size_t at = 0; at < count; at += kLanes) store(values + at, factor * load(values + at));
}

}  // namespace shallownet::SN_ISA
