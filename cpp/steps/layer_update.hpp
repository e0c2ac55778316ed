#pragma once

#include "steps/adam.hpp"
#include "steps/layers.hpp"

namespace shallownet::SN_ISA {

// One thread's part in moving the weights. For a layer's inputs a, mistakes e and damper U:
//     Adam moves W by (mean(e a^T) - l2 W) (I - U^T U), and b by mean(e)
// Tied weights add the transposed mean of the layer that borrows them.
class LayerUpdate {
 public:
  LayerUpdate(const Network& network, const Levels& levels, LayerStep& step)
      : layers_(network.layers), l2_(network.l2), levels_(levels), step_(step) {
    for (const Layer& layer : layers_) {
      const ConstMatrix U = layer.damper;
      const Grid& negated = negated_.emplace_back(U.rows, U.columns);
      const Grid& turned = turned_.emplace_back(U.columns, kDamperRows);
      transpose(U, turned.row(0), turned.stride);
      for (size_t i = 0; i < U.rows; ++i) {
        for (size_t j = 0; j < U.columns; ++j) negated.row(i)[j] = -U.row(i)[j];
      }
    }
  }

  // Between the way forward and the next meeting. Damping a is cheaper than damping e a^T.
  void damp_inputs() {
    step_.share(step_.count(), [&](size_t first, size_t count) {
      for (size_t l = 0; l < layers_.size(); ++l)
        damp(l, levels_.examples[l].row(first), count, levels_.examples[l].stride);
    });
  }

  void move(const Adam& adam) {
    for (size_t l = 0; l < layers_.size(); ++l) {
      const Layer& layer = layers_[l];
      if (layer.activation == Activation::kGaussian) continue;
      step_.share(layer.units, [&](size_t first, size_t count) {
        move_biases(l, first, count, adam.paced(layer.pace));
        if (!layer.tied) move_weights(l, first, count, adam.paced(layer.pace));
      });
    }
  }

 private:
  void damp(size_t l, float* rows, size_t count, size_t stride) const {
    const ConstMatrix U = layers_[l].damper;
    if (U.rows == 0) return;
    alignas(kCacheLineBytes) float along[LayerStep::kPiece * kDamperRows] = {};
    add_product({rows, count, stride, 1},
                {turned_[l].row(0), U.columns, kDamperRows, turned_[l].stride}, along, kDamperRows);
    add_product({along, count, kDamperRows, 1},
                {negated_[l].row(0), U.rows, round_up(U.columns, kLanes), negated_[l].stride}, rows,
                stride);
  }

  void move_biases(size_t l, size_t first, size_t count, const Adam& adam) const {
    float means[LayerStep::kPiece] = {};
    for (size_t i = 0; i < count; ++i) {
      const float* const e = levels_.mistakes[l + 1].row(first + i);
      Vec total{};
      for (size_t j = 0; j < step_.lanes(); j += kLanes) total += load(e + j);
      means[i] = sum(total) / static_cast<float>(step_.count());
    }
    for (size_t i = 0; i < count; i += kLanes)
      adam.move(layers_[l].biases + first + i, load(means + i));
  }

  // The part of the summed gradient that does not come through the layer itself; null if none.
  const float* other_gradient(size_t l, size_t first, size_t count, size_t width) {
    const Matrix W = layers_[l].weights;
    const auto tied = std::ranges::find_if(
        layers_, [&](const Layer& other) { return other.tied && other.weights.data == W.data; });
    if (tied == layers_.end() && l2_ == 0) return nullptr;
    other_.resize(std::max(other_.size(), count * width));
    const float decay = -l2_ * static_cast<float>(step_.count());
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < width; j += kLanes)
        store(&other_[i * width + j], decay * load(W.row(first + i) + j));
    }
    if (tied != layers_.end() && first < tied->inputs) {
      const auto level = static_cast<size_t>(tied - layers_.begin());
      const Grid &a = levels_.values[level], &e = levels_.tied_mistakes[level + 1];
      add_product({a.row(first), std::min(count, tied->inputs - first), a.stride, 1},
                  {e.row(0), step_.count(), width, e.stride}, other_.data(), width);
    }
    damp(l, other_.data(), count, width);
    return other_.data();
  }

  void move_weights(size_t l, size_t first, size_t count, const Adam adam) {
    const Matrix W = layers_[l].weights;
    const size_t width = round_up(W.columns, kLanes);
    const float* const other = other_gradient(l, first, count, width);
    const Grid &e = levels_.mistakes[l + 1], &a = levels_.examples[l];
    const float share = 1 / static_cast<float>(step_.count());
    multiply(Strided{e.row(first), count, e.stride, 1}, {a.row(0), step_.count(), width, a.stride},
             [=](size_t i, size_t j, Vec g) {
               if (other) g += load(other + i * width + j);
               adam.move(W.row(first + i) + j, share * g);
             });
  }

  std::span<const Layer> layers_;
  float l2_;
  const Levels& levels_;
  LayerStep& step_;
  std::vector<Grid> negated_, turned_;  // -U and U^T
  std::vector<float> other_;
};

}  // namespace shallownet::SN_ISA
