#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

// Calls use(values) with the matrix's values in their own type.
template <class Use>
SN_INLINE void with_values(const FeatureRows& X, Use use) {
  X.doubles ? use(static_cast<const double*>(X.values)) : use(static_cast<const float*>(X.values));
}

SN_INLINE size_t index_at(const FeatureRows& X, const void* indices, size_t at) {
  return X.wide_indices ? static_cast<const uint64_t*>(indices)[at]
                        : static_cast<const uint32_t*>(indices)[at];
}

// Where a row starts among the values.
SN_INLINE size_t row_start(const FeatureRows& X, size_t row) {
  return X.offsets ? index_at(X, X.offsets, row) : row * X.stride;
}

// One row as the step sees it. A dense one is padded with zeros to a whole cache line.
struct FeatureRow {
  const uint32_t* columns;
  float* values;
  size_t count;
  float square;  // of its norm
};

// Converts rows to float as they are needed, centring them first, so that X is never copied.
class RowReader {
 public:
  explicit RowReader(const LinearData& data)
      : data_(data), X_(data.X), dense_(X_.offsets ? 0 : round_up(X_.features, kCacheLineFloats)) {}

  SN_INLINE void expect_start(size_t row) const {
    if (X_.offsets) __builtin_prefetch(bytes(X_.offsets, row, X_.wide_indices));
  }

  // The hardware fetches the rest of a long row.
  SN_INLINE void expect(size_t row) const {
    constexpr size_t kMostCells = 128;
    const size_t first = row_start(X_, row);
    const size_t count =
        std::min(X_.offsets ? row_start(X_, row + 1) - first : X_.features, kMostCells);
    const auto fetch = [&](const void* array, bool wide) {
      const char* const end = bytes(array, first + count, wide) + kCacheLineBytes - 1;
      for (const char* at = bytes(array, first, wide); at < end; at += kCacheLineBytes)
        __builtin_prefetch(at);
    };
    fetch(X_.values, X_.doubles);
    if (X_.offsets) fetch(X_.columns, X_.wide_indices);
  }

  SN_INLINE FeatureRow read_dense(size_t row) {
    float* const x = dense_.data();
    with_values(X_, [&]<class T>(const T* values) {
      convert(values + row * X_.stride, static_cast<const T*>(data_.centre), x, X_.features,
              [](size_t j) { return j; });
    });
    return finish(nullptr, x, X_.features);
  }

  SN_INLINE FeatureRow read_sparse(size_t row) {
    const size_t first = row_start(X_, row), count = row_start(X_, row + 1) - first;
    if (sparse_.size() < count + kLanes)
      sparse_.resize(2 * count + kLanes), columns_.resize(sparse_.size());
    const uint32_t* columns = columns_.data();
    if (X_.wide_indices) {
      std::copy_n(static_cast<const uint64_t*>(X_.columns) + first, count, columns_.data());
    } else {
      columns = static_cast<const uint32_t*>(X_.columns) + first;
    }
    float* const x = sparse_.data();
    store(x + count, Vec{});
    with_values(X_, [&]<class T>(const T* values) {
      convert(values + first, static_cast<const T*>(data_.centre), x, count,
              [&](size_t at) { return columns[at]; });
    });
    return finish(columns, x, count);
  }

 private:
  static SN_INLINE const char* bytes(const void* array, size_t at, bool wide) {
    return static_cast<const char*>(array) + (wide ? 8 : 4) * at;
  }

  template <class T, class Column>
  SN_INLINE void convert(const T* from, const T* centre, float* __restrict to, size_t count,
                         Column column) const {
    const float* const scale = data_.scale.data();
    if (centre) {
      for (size_t at = 0; at < count; ++at) {
        to[at] = static_cast<float>(from[at] - centre[column(at)]) * scale[column(at)];
      }
    } else if (!data_.scale.empty()) {
      for (size_t at = 0; at < count; ++at)
        to[at] = static_cast<float>(from[at]) * scale[column(at)];
    } else {
      for (size_t at = 0; at < count; ++at) to[at] = static_cast<float>(from[at]);
    }
  }

  static SN_INLINE FeatureRow finish(const uint32_t* columns, float* x, size_t count) {
    return {columns, x, count, padded_dot(x, x, round_up(count, kLanes))};
  }

  const LinearData& data_;
  const FeatureRows X_;
  AlignedFloats dense_;
  std::vector<float> sparse_;
  std::vector<uint32_t> columns_;
};

}  // namespace shallownet::SN_ISA
