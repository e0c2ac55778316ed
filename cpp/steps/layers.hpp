// The layers step: a minibatch passes forward and back through a stack of layers.
//
// A layer maps a to f(W a + b). With the mistakes e, minus the objective's derivative by W a + b:
//     e of the layer before = (W^T e - penalty sign(a)) f'(a)
// A Gaussian layer maps (m, log v) to m + sqrt(v) noise, at a cost of penalty (m^2 + v - log v - 1)
// / 2.
//
// A batch is stored with a row for each unit, so vectors run along the examples, and W may be
// transposed at no cost. Threads share out the units, not the examples: a weight is moved by one
// thread, straight from the registers, and no gradient is stored or added up.
#pragma once

#include "simd/noise.hpp"
#include "simd/product.hpp"
#include "simd/transpose.hpp"
#include "steps/activations.hpp"

namespace shallownet::SN_ISA {

// Zeroed rows of whole cache lines, and enough of them to transpose into such rows.
class Grid {
 public:
  Grid(size_t rows, size_t columns)
      : stride(spread_stride(columns)), cells_(round_up(rows, kCacheLineFloats) * stride) {}

  float* row(size_t index) const { return cells_.data() + index * stride; }

  const size_t stride;

 private:
  AlignedFloats cells_;
};

// What the threads pass one another. Level 0 is the input, and level l + 1 the output of layer l.
struct Levels {
  Levels(std::span<const Layer> layers, size_t batch, bool training) : weights(batch) {
    std::fill_n(weights.data(), batch, 1.0f);
    for (size_t level = 0; level <= layers.size(); ++level) {
      const size_t width = level ? layers[level - 1].units : layers[0].inputs;
      values.emplace_back(width, batch);
      examples.emplace_back(training || level == 0 ? batch : 0, width);
      if (!training) continue;
      mistakes.emplace_back(width, batch);
      const bool tied = level && layers[level - 1].tied;
      tied_mistakes.emplace_back(tied ? batch : 0, width);
    }
  }

  AlignedFloats weights;                      // of the examples
  std::vector<Grid> values, mistakes;         // a row for each unit
  std::vector<Grid> examples, tied_mistakes;  // the same, with a row for each example
};

// One thread's part in the step. Without a `team`, it is the whole step.
class LayerStep {
 public:
  // A multiple of a cache line and of kProductRows, whose outputs stay in the nearest cache.
  static constexpr size_t kPiece = 48;

  LayerStep(std::span<const Layer> layers, const Levels& levels, Worker& worker, bool team)
      : layers_(layers), levels_(levels), worker_(worker), team_(team) {}

  // Gaussian layers draw their noise by the key, or else give their means.
  void start(size_t examples, std::optional<uint64_t> key) {
    count_ = examples;
    lanes_ = round_up(examples, kLanes);
    key_ = key;
  }

  size_t count() const { return count_; }
  size_t lanes() const { return lanes_; }
  SN_INLINE IntVec in_batch(size_t first) const { return first_lanes(count_ - first); }

  SN_INLINE Vec weights(size_t first) const { return load(levels_.weights.data() + first); }

  // The penalties of all batches so far, on this thread's units.
  double penalty() const { return penalty_; }

  // False if the loop was cancelled.
  bool meet() { return team_ ? worker_.meet() : !worker_.cancelled(); }

  // Calls use(first, count) for pieces of this thread's share, which are whole cache lines.
  template <class Use>
  SN_INLINE void share(size_t size, Use use) {
    const size_t lines = ceil_div(size, kCacheLineFloats);
    const size_t index = team_ ? worker_.index() : 0, threads = team_ ? worker_.team_size() : 1;
    const size_t end = std::min(size, lines * (index + 1) / threads * kCacheLineFloats);
    for (size_t first = lines * index / threads * kCacheLineFloats;
         first < end && !worker_.cancelled(); first += kPiece) {
      use(first, std::min(kPiece, end - first));
    }
  }

  // Calls done(first, count) for each piece of the last layer's outputs.
  template <class Done>
  bool forward(Done done) {
    for (size_t l = 0; l < layers_.size(); ++l) {
      share(layers_[l].units, [&](size_t first, size_t count) {
        layers_[l].activation == Activation::kGaussian ? draw(l, first, count)
                                                       : activate(l, first, count);
        if (l + 1 == layers_.size()) return done(first, count);
        if (key_) by_example(levels_.values[l + 1], first, count, levels_.examples[l + 1]);
      });
      if (!meet()) return false;
    }
    return true;
  }

  // From the last level's mistakes, which `take_back` has seen, down to level `lowest`.
  bool backward(size_t lowest) {
    for (size_t l = layers_.size() - 1; l + 1 > lowest; --l) {
      const Layer& layer = layers_[l];
      if (layer.activation == Activation::kGaussian) {
        share(layer.units, [&](size_t first, size_t count) { undraw(l, first, count); });
      } else {
        share(layer.inputs, [&](size_t first, size_t count) {
          product(layer, !layer.tied, first, count, levels_.mistakes[l + 1], layer.units,
                  levels_.mistakes[l]);
          if (l > 0) take_back(l, first, count);
        });
      }
      if (!meet()) return false;
    }
    return true;
  }

  // Takes some mistakes of a level's outputs back through its penalty and activation.
  void take_back(size_t level, size_t first, size_t count) {
    const Layer& layer = layers_[level - 1];
    const float l1 = layer.activation == Activation::kGaussian ? 0 : layer.penalty;
    Vec sizes{};
    with_activation(layer.activation, [&]<class F>(F) {
      for (size_t unit = first; unit < first + count; ++unit) {
        const float* const values = levels_.values[level].row(unit);
        float* const mistakes = levels_.mistakes[level].row(unit);
        for (size_t j = 0; j < lanes_; j += kLanes) {
          const Vec a = load(values + j);
          Vec e = load(mistakes + j);
          if (l1 != 0) {
            e += where(a < 0, l1 * weights(j)) - where(a > 0, l1 * weights(j));
            sizes += where(in_batch(j), weights(j) * abs(a));
          }
          store(mistakes + j, where(in_batch(j), e * F::slope(a)));
        }
      }
    });
    penalty_ += l1 * sum(sizes);
    if (layer.tied) by_example(levels_.mistakes[level], first, count, levels_.tied_mistakes[level]);
  }

  void by_example(const Grid& units, size_t first, size_t count, const Grid& examples) const {
    transpose({units.row(first), count, count_, units.stride}, examples.row(0) + first,
              examples.stride);
  }

  static void by_unit(const Grid& examples, size_t first, size_t count, size_t width,
                      const Grid& units) {
    transpose({examples.row(first), count, width, examples.stride}, units.row(0) + first,
              units.stride);
  }

 private:
  // Above this the variance grows no more, and its cost only along the tangent. It would overflow.
  static constexpr float kMostLogVariance = 2;

  // Rows first .. first + count - 1 of W in, or of W^T in.
  void product(const Layer& layer, bool transposed, size_t first, size_t count, const Grid& in,
               size_t depth, const Grid& out) {
    constexpr size_t kDepth = 256;
    const Matrix W = layer.weights;
    for (size_t unit = first; unit < first + count; ++unit)
      std::fill_n(out.row(unit), lanes_, 0.0f);
    const size_t piece = ceil_div(depth, ceil_div(depth, kDepth + kDepth / 4));
    for (size_t k = 0; k < depth; k += piece) {
      const Strided left = transposed ? Strided{W.row(k) + first, count, 1, W.stride}
                                      : Strided{W.row(first) + k, count, W.stride, 1};
      add_product(left, {in.row(k), std::min(piece, depth - k), lanes_, in.stride}, out.row(first),
                  out.stride);
    }
  }

  void activate(size_t l, size_t first, size_t count) {
    const Layer& layer = layers_[l];
    const Grid& out = levels_.values[l + 1];
    product(layer, layer.tied, first, count, levels_.values[l], layer.inputs, out);
    with_activation(layer.activation, [&]<class F>(F) {
      for (size_t unit = first; unit < first + count; ++unit) {
        const float bias = layer.biases[unit];
        for (float* s = out.row(unit); s < out.row(unit) + lanes_; s += kLanes)
          store(s, F::of(load(s) + bias));
      }
    });
  }

  void draw(size_t l, size_t first, size_t count) {
    const Grid& in = levels_.values[l];
    for (size_t unit = first; unit < first + count; ++unit) {
      const Noise noise(Random(key_.value_or(0)).peek(unit));
      for (size_t j = 0; j < lanes_; j += kLanes) {
        Vec z = load(in.row(unit) + j);
        if (key_)
          z += exp(0.5f * min(load(in.row(layers_[l].units + unit) + j), splat(kMostLogVariance))) *
               noise.normal(j);
        store(levels_.values[l + 1].row(unit) + j, z);
      }
    }
  }

  // The layer before a Gaussian one has no activation.
  void undraw(size_t l, size_t first, size_t count) {
    const Grid &in = levels_.values[l], &mistakes = levels_.mistakes[l];
    const size_t units = layers_[l].units;
    Vec divergence{};
    for (size_t unit = first; unit < first + count; ++unit) {
      for (size_t j = 0; j < lanes_; j += kLanes) {
        const Vec m = load(in.row(unit) + j), log_v = load(in.row(units + unit) + j);
        const Vec excess = max(log_v - kMostLogVariance, Vec{}), v = exp(log_v - excess);
        const Vec weight = layers_[l].penalty * weights(j);
        const Vec z = load(levels_.values[l + 1].row(unit) + j);
        const Vec e = load(levels_.mistakes[l + 1].row(unit) + j);
        store(mistakes.row(unit) + j, where(in_batch(j), e - weight * m));
        store(mistakes.row(units + unit) + j,
              where(in_batch(j), 0.5f * (where(excess == 0, e * (z - m)) - weight * (v - 1))));
        divergence += where(in_batch(j), weight * (m * m + v * (1 + excess) - log_v - 1));
      }
    }
    penalty_ += 0.5 * sum(divergence);
  }

  std::span<const Layer> layers_;
  const Levels& levels_;
  Worker& worker_;
  bool team_;
  size_t count_ = 0;
  size_t lanes_ = 0;
  std::optional<uint64_t> key_;
  double penalty_ = 0;
};

}  // namespace shallownet::SN_ISA
