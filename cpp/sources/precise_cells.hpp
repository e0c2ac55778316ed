// A row's cells in double precision, less their centre and without the scale.
#pragma once

#include "sources/feature_rows.hpp"

namespace shallownet::SN_ISA {

// Calls use(count, cell), where cell(at) is the feature and the value of a stored cell.
template <class Use>
SN_INLINE void with_cells(const ScaledRows& rows, size_t row, Use use) {
  const FeatureRows& X = rows.X;
  with_values(X, [&]<class T>(const T* values) {
    const auto* const centre = static_cast<const std::common_type_t<T, float>*>(rows.centre);
    const size_t first = row_start(X, row);
    const auto cell = [=](size_t at, size_t j) {
      return std::pair(j, static_cast<double>(values[first + at]) - centre[j]);
    };
    if (!X.offsets) return use(X.features, [=](size_t at) { return cell(at, at); });
    use(row_start(X, row + 1) - first,
        [&](size_t at) { return cell(at, index_at(X, X.columns, first + at)); });
  });
}

// Calls use(feature, value) for each stored cell.
template <class Use>
SN_INLINE void for_each_cell(const ScaledRows& rows, size_t row, Use use) {
  with_cells(rows, row, [&](size_t count, auto cell) {
    for (size_t at = 0; at < count; ++at) {
      const auto [j, x] = cell(at);
      use(j, x);
    }
  });
}

// |row - c|^2. Only a sparse row needs the `square` of c.
inline double squared_distance(const ScaledRows& rows, size_t row, const double* c, double square) {
  if (rows.X.offsets) {
    for_each_cell(rows, row, [&](size_t j, double x) { square += x * (x - 2 * c[j]); });
    return std::max(square, 0.0);
  }
  constexpr size_t kSums = 16;  // side by side, to fill the vectors
  double sums[kSums] = {};
  with_cells(rows, row, [&](size_t count, auto cell) {
    const auto add = [&](size_t at, double& sum) {
      const auto [j, x] = cell(at);
      sum += (x - c[j]) * (x - c[j]);
    };
    size_t at = 0;
    for (; at + kSums <= count; at += kSums) {
      for (size_t i = 0; i < kSums; ++i) add(at + i, sums[i]);
    }
    for (; at < count; ++at) add(at, sums[at % kSums]);
  });
  return std::accumulate(sums, sums + kSums, 0.0);
}

}  // namespace shallownet::SN_ISA
