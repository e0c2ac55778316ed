// A judge holds an example's scores, and puts them before a loss of any kind that suits the
// example.
#pragma once

#include "losses/loss.hpp"
#include "sources/example.hpp"

namespace shallownet::SN_ISA {

template <class Loss>
concept JudgesTargets = ElementWise<Loss> || RowWise<Loss>;

template <class Loss>
concept JudgesLabels = ElementWise<Loss> || Pairwise<Loss>;

// Overwrites the scores with `rate` times their mistakes, and returns the summed loss.
template <ElementWise Loss>
SN_INLINE float judge_each(float* scores, const float* labels, size_t count, float rate,
                           const float* weights = nullptr) {
  Vec total{};
  for (size_t at = 0; at < count; at += kLanes) {
    Judgement judgement = Loss::judge(load(scores + at), load(labels + at));
    if (weights)
      judgement = {judgement.value * load(weights + at), judgement.mistake * load(weights + at)};
    total += where(first_lanes(count - at), judgement.value);
    store(scores + at, rate * judgement.mistake);
  }
  return sum(total);
}

// For a matrix of scores in which one column is the right one for every row.
template <JudgesTargets Loss>
class TargetJudge {
 public:
  explicit TargetJudge(size_t max_scores)
      : scores_(max_scores + kLanes), labels_(max_scores + kLanes) {}

  float* scores() const { return scores_.data(); }

  // Called before the scores are computed, so that the labels have reached the cache when they
  // are read as vectors.
  void expect(size_t rows, const TargetExample& example) {
    const size_t columns = example.outputs.size();
    if (rows <= labelled_rows_ && columns == columns_ && example.target == target_) {
      rows_ = rows;
      return;
    }
    set_labels(0);
    rows_ = labelled_rows_ = rows;
    columns_ = columns;
    target_ = example.target;
    set_labels(1);
  }

  // Overwrites the scores with `rate` times their mistakes.
  LossTotal to_mistakes(const TargetExample&, float rate) {
    float* const scores = scores_.data();
    if constexpr (RowWise<Loss>) {
      float total = 0;
      for (size_t row = 0; row < rows_; ++row) {
        total += Loss::judge_row(scores + row * columns_, columns_, target_);
      }
      scale(scores, rows_ * columns_, rate);
      return {total, rows_};
    } else {
      return {judge_each<Loss>(scores, labels_.data(), rows_ * columns_, rate), rows_};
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

// For one row of scores with labels.
template <JudgesLabels Loss>
class LabelJudge {
 public:
  explicit LabelJudge(size_t max_scores) : scores_(max_scores + kLanes) {}

  float* scores() const { return scores_.data(); }

  void expect(size_t, const LabelledExample&) {}

  SN_INLINE LossTotal to_mistakes(const LabelledExample& example, float rate) {
    const size_t count = example.outputs.size();
    if constexpr (Pairwise<Loss>) {
      const float total = Loss::judge_pairs(scores(), count, example.observed);
      scale(scores(), count, rate);
      return {total, example.observed};
    } else {
      return {judge_each<Loss>(scores(), example.labels, count, rate, example.weights),
              example.observed};
    }
  }

 private:
  AlignedFloats scores_;
};

}  // namespace shallownet::SN_ISA
