#include "core/table.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <stdexcept>

#include "core/aligned.hpp"
#include "core/random.hpp"

namespace shallownet {

void fill_uniform(Matrix matrix, float spread, uint64_t seed, const Parallel& parallel) {
  parallel_ranges(parallel, matrix.rows, rows_per_task(matrix.columns),
                  [&](size_t begin, size_t end) {
                    for (size_t row = begin; row < end; ++row) {
                      Random random = Random(seed).fork(row);
                      std::generate_n(matrix.row(row), matrix.columns,
                                      [&] { return spread * (2 * random.uniform() - 1); });
                    }
                  });
}

void take_rows(ConstMatrix from, std::span<const std::int64_t> rows, Matrix to,
               const Parallel& parallel) {
  parallel_ranges(parallel, to.rows, rows_per_task(to.columns), [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      if (const auto later = static_cast<size_t>(rows[std::min(i + 8, end - 1)]);
          later < from.rows) {
        for (size_t at = 0; at < std::min<size_t>(to.columns, 128); at += kCacheLineFloats)
          __builtin_prefetch(from.row(later) + at);
      }
      if (rows[i] < 0) continue;
      const auto row = static_cast<size_t>(rows[i]);
      if (row >= from.rows) throw std::out_of_range("a row index is out of range");
      std::copy_n(from.row(row), to.columns, to.row(i));
    }
  });
}

float largest_magnitude(ConstMatrix matrix, const Parallel& parallel) {
  // Without their sign, floats sort as their bits do, with NaN above infinity.
  std::int32_t largest = 0;
  std::mutex mutex;
  parallel_ranges(
      parallel, matrix.rows, rows_per_task(matrix.columns), [&](size_t begin, size_t end) {
        std::int32_t bits = 0;
        for (size_t row = begin; row < end; ++row) {
          for (size_t column = 0; column < matrix.columns; ++column) {
            bits =
                std::max(bits, std::bit_cast<std::int32_t>(matrix.row(row)[column]) & 0x7fffffff);
          }
        }
        const std::lock_guard lock(mutex);
        largest = std::max(largest, bits);
      });
  return std::bit_cast<float>(largest);
}

}  // namespace shallownet
