#pragma once

#include "simd/product.hpp"
#include "sources/feature_rows.hpp"

namespace shallownet::SN_ISA {

// A few rows of X as dense, padded floats, which a product can take from the cache.
class RowBlock {
 public:
  RowBlock(const ScaledRows& rows, size_t wanted)
      : reader_(rows),
        features_(rows.X.features),
        stride_(spread_stride(features_)),
        capacity_(std::min({wanted, rows.X.rows, std::max(kProductRows, kMostFloats / stride_)})),
        cells_(capacity_ * stride_) {}

  size_t capacity() const { return capacity_; }
  bool full() const { return count_ == capacity_; }
  size_t count() const { return count_; }
  void clear() { count_ = 0; }

  SN_INLINE void expect(size_t row) const { reader_.expect(row); }
  SN_INLINE void add(size_t row) { reader_.read_densely(row, cells_.data() + count_++ * stride_); }

  void read(size_t begin, size_t end) {
    clear();
    for (size_t row = begin; row < end && !full(); ++row) add(row);
  }

  ConstMatrix view() const { return {cells_.data(), count_, features_, stride_}; }

 private:
  static constexpr size_t kMostFloats = 1 << 22;

  RowReader reader_;
  size_t features_;
  size_t stride_;
  size_t capacity_;
  size_t count_ = 0;
  AlignedFloats cells_;
};

}  // namespace shallownet::SN_ISA
