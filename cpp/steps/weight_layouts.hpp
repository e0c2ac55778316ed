// How a copy of a linear model's weights W lies in memory. A layout reads a row x, and computes
//     score(W, x, s):       s = W x
//     add(W, x, changes):   W += changes x^T
#pragma once

#include "simd/tile.hpp"
#include "sources/feature_rows.hpp"

namespace shallownet::SN_ISA {

// A padded row of features for each output.
class DenseWeights {
 public:
  // An output whose change is below this share of the largest is not worth a pass over its row.
  static constexpr float kSmallChange = 1.0f / 32;

  explicit DenseWeights(const LinearData& data)
      : stride_(round_up(data.X.features, kCacheLineFloats)),
        width_(round_up(data.X.features, kLanes)),
        rows_(data.outputs) {}

  SN_INLINE FeatureRow read(RowReader& reader, size_t row) { return reader.read_dense(row); }

  SN_INLINE void score(float* W, FeatureRow x, float* scores) {
    if (rows_.size() == 1) {
      scores[0] = padded_dot(W, x.values, width_);
      return;
    }
    for (size_t k = 0; k < rows_.size(); ++k) rows_[k] = W + k * stride_;
    // Even tiles keep more sums in flight than a full tile and a remainder.
    const size_t tiles = ceil_div(rows_.size(), 8);
    for (size_t tile = 0, k = 0; tile < tiles; ++tile) {
      const size_t some = (rows_.size() - k) / (tiles - tile);
      dot_products({&x.values, 1}, {rows_.data() + k, some}, width_, scores + k);
      k += some;
    }
  }

  SN_INLINE void add(float* W, FeatureRow x, const float* changes) const {
    for (size_t k = 0; k < rows_.size(); ++k, W += stride_) {
      const float change = changes[k];
      if (change == 0) continue;
      SN_PRAGMA(GCC unroll 4)
      for (size_t at = 0; at < width_; at += kLanes) add_to(W + at, change * load(x.values + at));
    }
  }

 private:
  size_t stride_;
  size_t width_;
  std::vector<float*> rows_;
};

// A row of outputs for each feature, so that a non-zero touches one or two cache lines. A Cell is a
// float for one output, and otherwise a Quad.
//
// If Shared, threads update W without locks (Hogwild), but for the hot features, of which each has
// a copy. The copies are later averaged, so they take `threads` times each change.
template <class Cell, bool Shared>
class SparseWeights {
 public:
  static constexpr float kSmallChange = 0;
  static constexpr size_t kCellFloats = sizeof(Cell) / sizeof(float);

  explicit SparseWeights(const LinearData& data) : cells_(ceil_div(data.outputs, kCellFloats)) {}

  void share(std::span<const std::int32_t> hot_rows, float* copy, size_t threads) {
    hot_rows_ = hot_rows.data();
    copy_ = reinterpret_cast<Cell*>(copy);
    boost_ = static_cast<float>(threads);
  }

  SN_INLINE FeatureRow read(RowReader& reader, size_t row) {
    FeatureRow x = reader.read_sparse(row);
    if constexpr (Shared) {
      if (slots_.size() < x.count) slots_.resize(x.count), boosted_.resize(x.count);
      for (size_t at = 0; at < x.count; ++at) slots_[at] = hot_rows_[x.columns[at]];
      for (size_t at = 0; at < x.count; ++at)
        boosted_[at] = x.values[at] * (slots_[at] < 0 ? 1 : boost_);
      x.square = dot(x.values, boosted_.data(), x.count);
    }
    return x;
  }

  SN_INLINE void score(float* W, FeatureRow x, float* scores) const {
    detail::for_each_tile<1, kMostCells>(Tile<true>{*this, W, x, scores}, 1, cells());
  }

  SN_INLINE void add(float* W, FeatureRow x, float* changes) const {
    if (Shared) x.values = const_cast<float*>(boosted_.data());
    detail::for_each_tile<1, kMostCells>(Tile<false>{*this, W, x, changes}, 1, cells());
  }

 private:
  static constexpr size_t kMostCells = kCellFloats == 1 ? 1 : 8;
  static constexpr size_t kLookAhead = 24;

  SN_INLINE size_t cells() const { return kCellFloats == 1 ? 1 : cells_; }

  SN_INLINE Cell* row(float* W, const FeatureRow& x, size_t at) const {
    Cell* const own = reinterpret_cast<Cell*>(W) + x.columns[at] * cells();
    if constexpr (!Shared) return own;
    Cell* const choices[] = {copy_ + static_cast<size_t>(std::max(slots_[at], 0)) * cells(), own};
    return choices[slots_[at] < 0];
  }

  // Keeps C cells of the outputs in registers while the whole of x passes.
  template <bool Scoring>
  struct Tile {
    const SparseWeights& layout;
    float* W;
    FeatureRow x;
    float* outputs;

    template <size_t, size_t C>
    SN_INLINE void run(size_t, size_t first) const {
      constexpr size_t kChains = C == 1 ? 4 : C < 4 ? 2 : 1;  // to hide the additions' latency
      Cell* const own = reinterpret_cast<Cell*>(outputs) + first;
      Cell cells[kChains][C] = {};
      if (!Scoring) std::copy_n(own, C, cells[0]);
      const auto visit = [&](size_t at, size_t chain) __attribute__((always_inline)) {
        if (Scoring && kCellFloats == 1) {
          __builtin_prefetch(layout.row(W, x, std::min(at + 2 * kLookAhead, x.count - 1)));
        } else if (Scoring) {
          const Cell* const ahead =
              layout.row(W, x, std::min(at + kLookAhead, x.count - 1)) + first;
          SN_UNROLL
          for (size_t c = 0; c < C + 3; c += 4) __builtin_prefetch(ahead + std::min(c, C - 1), 1);
        }
        Cell* const row = layout.row(W, x, at) + first;
        const float value = x.values[at];
        SN_UNROLL
        for (size_t c = 0; c < C; ++c) {
          Scoring ? cells[chain][c] += value * row[c] : row[c] += value * cells[0][c];
        }
      };
      size_t at = 0;
      for (; at + kChains <= x.count; at += kChains) {
        SN_UNROLL
        for (size_t chain = 0; chain < kChains; ++chain) visit(at + chain, chain);
      }
      for (; at < x.count; ++at) visit(at, 0);
      SN_UNROLL
      for (size_t c = 0; c < C * Scoring; ++c) {
        SN_UNROLL
        for (size_t chain = 1; chain < kChains; ++chain) cells[0][c] += cells[chain][c];
        own[c] = cells[0][c];
      }
    }
  };

  size_t cells_;
  const std::int32_t* hot_rows_ = nullptr;
  Cell* copy_ = nullptr;
  float boost_ = 1;
  std::vector<std::int32_t> slots_;
  std::vector<float> boosted_;
};

}  // namespace shallownet::SN_ISA
