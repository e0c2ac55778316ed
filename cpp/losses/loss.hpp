// A loss gives its value and its mistake: minus its derivative by each score.
//
// An element-wise loss judges each score against its own label:
//     static Judgement judge(Vec score, Vec label);
// A row-wise loss judges one example's scores together, against the index of the right one. It
// overwrites the scores with the mistakes and returns the value:
//     static float judge_row(float* scores, size_t count, size_t target);
#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

struct Judgement {
  Vec value;
  Vec mistake;
};

template <class Loss>
concept RowWise = requires { &Loss::judge_row; };

// Judges a matrix of scores, in which column `target` is the right one for every row, by a loss
// of either kind.
template <class Loss>
class Judge {
 public:
  explicit Judge(size_t max_scores) : scores_(max_scores + kLanes), labels_(max_scores + kLanes) {}

  float* scores() const { return scores_.data(); }

  // Called before the scores are computed, so that the labels have reached the cache when they
  // are read as vectors.
  void expect(size_t rows, size_t columns, size_t target) {
    if (rows <= labelled_rows_ && columns == columns_ && target == target_) {
      rows_ = rows;
      return;
    }
    set_labels(0);
    rows_ = labelled_rows_ = rows;
    columns_ = columns;
    target_ = target;
    set_labels(1);
  }

  // Overwrites the scores with `rate` times their mistakes, and returns the summed loss.
  float to_mistakes(float rate) {
    float* const scores = scores_.data();
    const size_t count = rows_ * columns_;
    if constexpr (RowWise<Loss>) {
      float total = 0;
      for (size_t row = 0; row < rows_; ++row) {
        total += Loss::judge_row(scores + row * columns_, columns_, target_);
      }
      for (size_t at = 0; at < count; at += kLanes) store(scores + at, rate * load(scores + at));
      return total;
    } else {
      Vec total{};
      for (size_t at = 0; at < count; at += kLanes) {
        const Judgement judgement = Loss::judge(load(scores + at), load(labels_.data() + at));
        total += where(first_lanes(count - at), judgement.value);
        store(scores + at, rate * judgement.mistake);
      }
      return sum(total);
    }
  }

 private:
  void set_labels(float label) {
    for (size_t row = 0; row < labelled_rows_; ++row)
      labels_.data()[row * columns_ + target_] = label;
  }

  AlignedFloats scores_;
  AlignedFloats labels_;
  size_t rows_ = 0;
  size_t labelled_rows_ = 0;
  size_t columns_ = 0;
  size_t target_ = 0;
};

}  // namespace shallownet::SN_ISA
