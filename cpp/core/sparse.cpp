#include "core/sparse.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

namespace shallownet {
namespace {

constexpr size_t kEntriesPerSlice = 1 << 16;

struct Entry {
  uint32_t row;
  uint32_t column;
  float value;
};

// Sorts entries by a key into `out`, and calls note(position, entry) for each. They come from
// `units` units in order: list(begin, end, emit) calls emit(key, entry) for those of a range.
template <class List, class Note>
void counting_sort(size_t units, size_t entries, MutableSparseRows out, const Parallel& parallel,
                   List list, Note note) {
  const size_t keys = out.rows();
  // Each part has a counter for each key. Together they take no more room than the entries.
  const size_t parts = parallel.threads_for(entries / std::max(keys, kEntriesPerSlice));
  const size_t slice = kEntriesPerSlice * units / std::max<size_t>(entries, 1) + 1;
  std::vector<std::vector<uint64_t>> cursors(parts);
  const auto for_each_entry = [&](auto use) {
    run_workers(parallel, parts, [&](Worker& worker) {
      while (const auto part = worker.next_task()) {
        cursors[*part].resize(keys + kCacheLineFloats);
        uint64_t* const cursor = cursors[*part].data();
        const size_t end = units * (*part + 1) / parts;
        for (size_t at = units * *part / parts; at < end && !worker.cancelled(); at += slice) {
          list(at, std::min(at + slice, end), [&](size_t key, Entry entry) {
            if (key >= keys) throw std::out_of_range("a sparse index is out of range");
            use(cursor[key]++, entry);
          });
        }
      }
    });
  };

  for_each_entry([](uint64_t, Entry) {});
  uint64_t position = 0;
  for (size_t key = 0; key < keys; ++key) {
    out.offsets[key] = position;
    for (auto& cursor : cursors) position += std::exchange(cursor[key], position);
  }
  out.offsets[keys] = position;
  if (position > out.columns.size()) throw std::out_of_range("the result has too little room");
  for_each_entry([&](uint64_t at, Entry entry) {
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
  counting_sort(rows.size(), rows.size(), out, parallel, list, kNoNote);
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
  counting_sort(matrix.offsets.back(), matrix.offsets.back(), out, parallel, list, kNoNote);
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
  counting_sort(matrix.rows(), matrix.offsets.back(), blocks, parallel, list,
                [&](uint64_t at, Entry entry) { rows[at] = entry.row; });
}

}  // namespace shallownet
