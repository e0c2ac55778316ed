#include "core/sparse.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/counting_sort.hpp"

namespace shallownet {
namespace {

struct Entry {
  uint32_t row;
  uint32_t column;
  float value;
};

// Sorts into `out`, and calls note(position, entry) for each entry.
template <class List, class Note>
void sort_entries(size_t units, size_t entries, MutableSparseRows out, const Parallel& parallel,
                  List list, Note note) {
  if (entries > out.columns.size()) throw std::out_of_range("the result has too little room");
  counting_sort(units, entries, out.offsets, parallel, list, [&](uint64_t at, Entry entry) {
    out.columns[at] = entry.column;
    out.values[at] = entry.value;
    note(at, entry);
  });
}

constexpr auto kNoNote = [](uint64_t, Entry) {};

}  // namespace

void group_by_row(std::span<const uint32_t> rows, std::span<const uint32_t> columns,
                  std::span<const float> values, MutableSparseRows out, const Parallel& parallel) {
  const auto list = [&](size_t begin, size_t end, auto emit) {
    for (size_t at = begin; at < end; ++at) {
      emit(rows[at], Entry{rows[at], columns[at], values.empty() ? 1 : values[at]});
    }
  };
  sort_entries(rows.size(), rows.size(), out, parallel, list, kNoNote);
}

void transpose(SparseRows matrix, MutableSparseRows out, const Parallel& parallel) {
  const auto list = [&](size_t at, size_t end, auto emit) {
    const auto after = std::ranges::upper_bound(matrix.offsets, at) - matrix.offsets.begin();
    for (auto row = static_cast<uint32_t>(after - 1); at < end; ++row) {
      for (const size_t stop = std::min<size_t>(end, matrix.offsets[row + 1]); at < stop; ++at) {
        emit(matrix.columns[at], Entry{matrix.columns[at], row, matrix.values[at]});
      }
    }
  };
  sort_entries(matrix.offsets.back(), matrix.offsets.back(), out, parallel, list, kNoNote);
}

void merge_repeats(MutableSparseRows matrix, bool add_up, const Parallel& parallel) {
  size_t kept = 0, at = 0;
  parallel_ranges({1, parallel.poll}, matrix.rows(), 256, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      for (const size_t stop = matrix.offsets[row + 1]; at < stop; ++kept) {
        const uint32_t column = matrix.columns[at];
        double value = matrix.values[at];
        while (++at < stop && matrix.columns[at] == column) {
          value = (add_up ? value : 0) + matrix.values[at];
        }
        matrix.columns[kept] = column;
        matrix.values[kept] = static_cast<float>(value);
      }
      matrix.offsets[row + 1] = kept;
    }
  });
}

void cut_into_blocks(SparseRows matrix, const Grid& grid, MutableSparseRows blocks,
                     std::span<uint32_t> rows, const Parallel& parallel) {
  const auto list = [&](size_t begin, size_t end, auto emit) {
    for (auto row = static_cast<uint32_t>(begin); row < end; ++row) {
      const auto old_row = static_cast<size_t>(grid.old_rows[row]);
      const size_t first_block = grid.row_groups[row] * grid.groups;
      for (size_t at = matrix.offsets[old_row]; at < matrix.offsets[old_row + 1]; ++at) {
        const uint32_t column = matrix.columns[at];
        emit(first_block + grid.column_groups[column],
             Entry{row, static_cast<uint32_t>(grid.new_columns[column]), matrix.values[at]});
      }
    }
  };
  sort_entries(matrix.rows(), matrix.offsets.back(), blocks, parallel, list,
               [&](uint64_t at, Entry entry) { rows[at] = entry.row; });
}

}  // namespace shallownet
