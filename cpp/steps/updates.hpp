// How the factor step applies a change to a row.
#pragma once

#include "simd/tile.hpp"
#include "sources/example.hpp"

namespace shallownet::SN_ISA {

struct AddChange {
  AddChange row(size_t) const { return {}; }
  SN_INLINE void operator()(float* cells, Vec old, Vec change) const { store(cells, old + change); }
};

// row += change
struct PlainUpdate {
  PlainUpdate(const FactorModel&, ExampleSize) {}

  void expect_output(uint32_t) const {}
  void expect(const TargetExample&, float) {}
  AddChange move_inputs() const { return {}; }
  AddChange move_outputs() const { return {}; }
  void finish(Rows, Rows) const {}
};

// For each score, adds l2[row] / 2 * |row|^2 to the objective for both its rows:
//     row = (1 - rate * l2[row] * the number of its scores) * row + change
// Then it clips each column to its bounds. A bias is a column whose partner in the other table is
// held at 1 that way.
class PenalizedUpdate {
 public:
  PenalizedUpdate(const FactorModel& model, ExampleSize largest)
      : input_l2_(model.input_l2),
        output_l2_(model.output_l2),
        frozen_outputs_(model.frozen_outputs),
        input_bounds_(model.input_bounds),
        output_bounds_(model.output_bounds),
        output_keep_(largest.outputs) {}

  SN_INLINE void expect_output(uint32_t row) const { __builtin_prefetch(&output_l2_[row]); }

  SN_INLINE void expect(const LabelledExample& example, float rate) {
    const auto scores = static_cast<float>(example.outputs.size());
    input_keep_ = std::max(1 - rate * input_l2_[example.inputs[0]] * scores, 0.0f);
    float* const keep = output_keep_.data();
    for (size_t j = 0; j < example.outputs.size(); ++j) {
      keep[j] = std::max(1 - rate * output_l2_[example.outputs[j]], 0.0f);
    }
  }

  struct MoveRow {
    Vec keep;
    bool frozen;

    SN_INLINE void operator()(float* cells, Vec old, Vec change) const {
      if (!frozen) store(cells, keep * old + change);
    }
  };

  struct Move {
    const float* keep;
    bool frozen;

    SN_INLINE MoveRow row(size_t index) const { return {splat(keep[index]), frozen}; }
  };

  Move move_inputs() const { return {&input_keep_, false}; }
  Move move_outputs() const { return {output_keep_.data(), frozen_outputs_}; }

  SN_INLINE void finish(Rows inputs, Rows outputs) const {
    input_bounds_.clip(inputs);
    if (!frozen_outputs_) output_bounds_.clip(outputs);
  }

 private:
  // Visits only the vectors from the first bounded column to the last.
  class Clipper {
   public:
    explicit Clipper(ColumnBounds bounds) : bounds_(bounds) {
      for (size_t at = 0; at < bounds.lowest.size(); ++at) {
        if (std::isinf(bounds.lowest[at]) && std::isinf(bounds.highest[at])) continue;
        if (end_ == 0) begin_ = at / kLanes * kLanes;
        end_ = at + 1;
      }
    }

    SN_INLINE void clip(Rows rows) const {
      for (size_t at = begin_; at < end_; at += kLanes) {
        const Vec lowest = load(&bounds_.lowest[at]), highest = load(&bounds_.highest[at]);
        for (size_t i = 0; i < rows.count; ++i) {
          store(rows.row[i] + at, min(highest, max(lowest, load(rows.row[i] + at))));
        }
      }
    }

   private:
    ColumnBounds bounds_;
    size_t begin_ = 0;
    size_t end_ = 0;
  };

  std::span<const float> input_l2_;
  std::span<const float> output_l2_;
  bool frozen_outputs_;
  Clipper input_bounds_;
  Clipper output_bounds_;
  float input_keep_ = 1;
  AlignedFloats output_keep_;
};

}  // namespace shallownet::SN_ISA
