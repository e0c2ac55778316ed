// Sparse matrices, and the sorts that lay their entries out for the kernels.
#pragma once

#include <span>
#include <type_traits>

#include "core/parallel.hpp"
#include "core/views.hpp"

namespace shallownet {

// Compressed sparse rows: row r has the entries offsets[r] .. offsets[r + 1] - 1.
template <template <class> class Access>
struct BasicSparseRows {
  std::span<Access<uint64_t>> offsets;
  std::span<Access<uint32_t>> columns;
  std::span<Access<float>> values;

  size_t rows() const { return offsets.size() - 1; }
  size_t length(size_t row) const { return offsets[row + 1] - offsets[row]; }
  auto columns_of(size_t row) const { return columns.subspan(offsets[row], length(row)); }
};

using SparseRows = BasicSparseRows<std::add_const_t>;
using MutableSparseRows = BasicSparseRows<std::type_identity_t>;

// Each sort is stable, and its result does not depend on the number of threads.

// Groups the entries (rows[i], columns[i], values[i]) by row. No values means ones.
void group_by_row(std::span<const uint32_t> rows, std::span<const uint32_t> columns,
                  std::span<const float> values, MutableSparseRows out, const Parallel& parallel);

// Each row of the result is in order of column.
void transpose(SparseRows matrix, MutableSparseRows out, const Parallel& parallel);

// Makes one entry of each run of equal columns, with their sum or else the last value, and moves
// the entries to the front.
void merge_repeats(MutableSparseRows matrix, bool add_up, const Parallel& parallel);

// A grid of groups x groups blocks over a matrix whose rows and columns are renumbered.
struct Grid {
  size_t groups;
  std::span<const std::int64_t> old_rows;     // of each new row
  std::span<const std::int64_t> new_columns;  // of each old column
  std::span<const uint32_t> row_groups;       // of each new row
  std::span<const uint32_t> column_groups;    // of each old column
};

// Row (row group * groups + column group) of `blocks` gets that block's entries, in order of their
// new rows, which go to `rows`.
void cut_into_blocks(SparseRows matrix, const Grid& grid, MutableSparseRows blocks,
                     std::span<uint32_t> rows, const Parallel& parallel);

}  // namespace shallownet
