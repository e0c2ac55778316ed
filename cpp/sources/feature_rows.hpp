#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

// Calls use(values) with the matrix's values in their own type.
template <class Use>
SN_INLINE void with_values(const FeatureRows& X, Use use) {
  if (X.type == ValueType::kFloat) return use(static_cast<const float*>(X.values));
  if (X.type == ValueType::kDouble) return use(static_cast<const double*>(X.values));
  use(static_cast<const std::uint8_t*>(X.values));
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
  explicit RowReader(const ScaledRows& data)
      : data_(data), X_(data.X), dense_(X_.offsets ? 0 : round_up(X_.features, kCacheLineFloats)) {}

  SN_INLINE void expect_start(size_t row) const {
    if (X_.offsets) __builtin_prefetch(bytes(X_.offsets, row, X_.wide_indices ? 8 : 4));
  }

  // The hardware fetches the rest of a long row.
  SN_INLINE void expect(size_t row) const {
    constexpr size_t kMostCells = 128;
    const size_t first = row_start(X_, row);
    const size_t count =
        std::min(X_.offsets ? row_start(X_, row + 1) - first : X_.features, kMostCells);
    const auto fetch = [&](const void* array, size_t size) {
      const char* const end = bytes(array, first + count, size) + kCacheLineBytes - 1;
      for (const char* at = bytes(array, first, size); at < end; at += kCacheLineBytes)
        __builtin_prefetch(at);
    };
    fetch(X_.values, X_.type == ValueType::kFloat ? 4 : X_.type == ValueType::kDouble ? 8 : 1);
    if (X_.offsets) fetch(X_.columns, X_.wide_indices ? 8 : 4);
  }

  SN_INLINE FeatureRow read_dense(size_t row) {
    convert_dense(row, dense_.data());
    return finish(nullptr, dense_.data(), X_.features);
  }

  // Writes every feature, even of a sparse row, which must not store a cell twice.
  void read_densely(size_t row, float* to) {
    if (!X_.offsets) return convert_dense(row, to);
    if (empty_row_.empty()) {
      empty_row_.resize(X_.features);
      with_values(X_, [&]<class T>(const T*) {
        const std::vector<T> zeros(X_.features);
        convert(zeros.data(), empty_row_.data(), X_.features, [](size_t j) { return j; });
      });
    }
    std::ranges::copy(empty_row_, to);
    const FeatureRow x = read_sparse(row);
    for (size_t at = 0; at < x.count; ++at) to[x.columns[at]] = x.values[at];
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
      convert(values + first, x, count, [&](size_t at) { return columns[at]; });
    });
    return finish(columns, x, count);
  }

 private:
  static SN_INLINE const char* bytes(const void* array, size_t at, size_t size) {
    return static_cast<const char*>(array) + size * at;
  }

  SN_INLINE void convert_dense(size_t row, float* to) const {
    with_values(X_, [&]<class T>(const T* values) {
      convert(values + row * X_.stride, to, X_.features, [](size_t j) { return j; });
    });
  }

  template <class T, class Column>
  SN_INLINE void convert(const T* from, float* __restrict to, size_t count, Column column) const {
    const auto* const centre = static_cast<const std::common_type_t<T, float>*>(data_.centre);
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

  const ScaledRows& data_;
  const FeatureRows X_;
  AlignedFloats dense_;
  std::vector<float> sparse_;
  std::vector<float> empty_row_;
  std::vector<uint32_t> columns_;
};

}  // namespace shallownet::SN_ISA
