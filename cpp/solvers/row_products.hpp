// Products of the caller's rows, dense or sparse, with a tall table W.
#pragma once

#include "sources/row_block.hpp"

namespace shallownet::SN_ISA {

namespace detail {

inline constexpr size_t kBlockRows = 48;

// codes = Z W + offset, by pieces of W that stay in the cache. W may be upper `triangular`.
inline void project_block(ConstMatrix Z, Table W, const float* offset, float* codes,
                          bool triangular = false) {
  constexpr size_t kPanel = 256;
  for (size_t i = 0; i < Z.rows; ++i) std::copy_n(offset, W.stride, codes + i * W.stride);
  const size_t piece = kCachedFloats / 2 / std::min(W.stride, kPanel);
  for (size_t first = 0; first < W.rows; first += piece) {
    const size_t start = triangular ? first / kCacheLineFloats * kCacheLineFloats : 0;
    for (size_t left = start; left < W.stride; left += kPanel) {
      add_product({Z.data + first, Z.rows, Z.stride, 1},
                  {W.row(first) + left, std::min(piece, W.rows - first),
                   std::min(kPanel, W.stride - left), W.stride},
                  codes + left, W.stride);
    }
  }
}

// Adds a sparse row's product with W to `code`.
class SparseProjector {
 public:
  SparseProjector(const ScaledRows& rows, Table W) : reader_(rows), W_(W) {}

  SN_INLINE FeatureRow add(size_t row, float* code) {
    const FeatureRow x = reader_.read_sparse(row);
    if (picked_.size() < x.count) picked_.resize(2 * x.count);
    for (size_t at = 0; at < x.count; ++at) picked_[at] = W_.row(x.columns[at]);
    add_combination({picked_.data(), x.count}, x.values, W_.stride, code);
    return x;
  }

 private:
  RowReader reader_;
  Table W_;
  std::vector<float*> picked_;
};

// total += x^T code, for a sparse row x.
SN_INLINE void add_outer(FeatureRow x, const float* code, float* total, size_t width) {
  for (size_t at = 0; at < x.count; ++at) {
    float* const cells = total + x.columns[at] * width;
    const float value = x.values[at];
    for (size_t line = 0; line < width; line += kCacheLineFloats) {
      SN_UNROLL
      for (size_t j = 0; j < kCacheLineFloats; j += kLanes)
        add_to(cells + line + j, value * load(code + line + j));
    }
  }
}

// Vectors' worth of work in a product with `width` columns.
inline size_t product_work(const FeatureRows& X, size_t width) {
  return (X.offsets ? 8 * row_start(X, X.rows) + X.rows : X.rows * X.features) * (width / 8 + 2);
}

inline constexpr size_t kWorkPerThread = 1 << 19;

}  // namespace detail

// codes = Z W + offset for the scaled rows Z. The offset is padded like a row of W.
inline void project_rows(const ScaledRows& rows, Table W, const float* offset, Matrix codes,
                         const Parallel& parallel) {
  const size_t n = rows.X.rows, width = W.stride;
  const size_t wanted = detail::product_work(rows.X, width) / detail::kWorkPerThread + 1;
  const size_t grain = round_up(ceil_div(n, wanted), detail::kBlockRows);
  run_workers(parallel, ceil_div(n, grain), [&](Worker& worker) {
    detail::SparseProjector sparse(rows, W);
    std::optional<RowBlock> block;
    if (!rows.X.offsets) block.emplace(rows, detail::kBlockRows);
    const AlignedFloats H((block ? block->capacity() : 1) * width);
    while (const auto task = worker.next_task()) {
      const size_t end = std::min(n, (*task + 1) * grain);
      for (size_t row = *task * grain; row < end;) {
        if (block) {
          block->read(row, end);
          detail::project_block(block->view(), W, offset, H.data());
        } else {
          std::copy_n(offset, width, H.data());
          sparse.add(row, H.data());
        }
        for (size_t i = 0; i < (block ? block->count() : 1); ++i)
          std::copy_n(H.data() + i * width, W.columns, codes.row(row++));
      }
    }
  });
}

// Y = Z^T (Z W), or Y += that, where Z is a minibatch of the scaled rows less the shift. Returns
// how many rows it has. Up to a factor, Z^T Z W is what a linear autoencoder's gradient needs of
// the data, and with all rows it is a step of the power iteration. The bits depend only on the
// number of threads.
inline size_t scatter_product(const ScatterProduct& job, const Parallel& parallel) {
  const FeatureRows& X = job.rows.X;
  const Table W = job.W, Y = job.Y;
  const size_t width = W.stride;
  const Shuffle shuffle(X.rows, job.batch.seed);
  const bool shuffled = job.batch.count > 1;
  const size_t positions = shuffled ? shuffle.positions() : X.rows;
  const size_t begin = positions * job.batch.index / job.batch.count;
  const size_t size = positions * (job.batch.index + 1) / job.batch.count - begin;

  // Each part of the rows needs a Y of its own, and must repay it.
  const size_t work = detail::product_work(X, width) / job.batch.count;
  const size_t parts =
      parallel.threads_for(work / std::max(detail::kWorkPerThread, 4 * W.rows * width));
  std::vector<std::optional<AlignedFloats>> copies(parts);
  const AlignedFloats offset(width), code_sums(parts * width);
  for (size_t i = 0; i < job.shift.size(); ++i) {
    for (size_t j = 0; j < width; j += kLanes)
      add_to(offset.data() + j, -job.shift[i] * load(W.row(i) + j));
  }

  std::atomic<size_t> taken = 0;
  run_workers(parallel, parts, [&](Worker& worker) {
    detail::SparseProjector sparse(job.rows, W);
    std::optional<RowBlock> block;
    if (!X.offsets) block.emplace(job.rows, detail::kBlockRows);
    const AlignedFloats codes(detail::kBlockRows * width);
    float* const H = codes.data();
    std::vector<size_t> picked;
    while (const auto part = worker.next_task()) {
      float* const total = *part ? copies[*part].emplace(W.rows * width).data() : Y.data;
      if (*part == 0 && !job.adds) std::fill_n(total, W.rows * width, 0.0f);
      const auto sum_code = [&](const float* code) {
        for (size_t j = 0; j < width && !job.shift.empty(); j += kLanes)
          add_to(code_sums.data() + *part * width + j, load(code + j));
      };
      const size_t end = begin + size * (*part + 1) / parts;
      for (size_t at = begin + size * *part / parts; at < end && !worker.cancelled();) {
        picked.clear();
        for (; at < end && picked.size() < (block ? block->capacity() : 256); ++at) {
          if (const size_t row = shuffled ? shuffle[at] : at; row < X.rows) picked.push_back(row);
        }
        taken += picked.size();
        if (block) {
          block->clear();
          for (size_t i = 0; i < picked.size(); ++i) {
            if (shuffled && i + 4 < picked.size()) block->expect(picked[i + 4]);
            block->add(picked[i]);
          }
          const ConstMatrix Z = block->view();
          detail::project_block(Z, W, offset.data(), H);
          add_product({Z.data, W.rows, 1, Z.stride}, {H, Z.rows, width, width}, total, width);
          for (size_t i = 0; i < Z.rows; ++i) sum_code(H + i * width);
          continue;
        }
        for (const size_t row : picked) {
          std::copy_n(offset.data(), width, H);
          detail::add_outer(sparse.add(row, H), H, total, width);
          sum_code(H);
        }
      }
    }
  });

  if (parts == 1 && job.shift.empty()) return taken;
  parallel_ranges(parallel, Y.rows, rows_per_task(width), [&](size_t first, size_t end) {
    for (size_t part = 0; part < parts; ++part) {
      for (size_t i = first; i < end; ++i) {
        const float shift = job.shift.empty() ? 0 : job.shift[i];
        for (size_t j = 0; j < width; j += kLanes) {
          const Vec own = part ? load(copies[part]->data() + i * width + j) : Vec{};
          add_to(Y.row(i) + j, own - shift * load(code_sums.data() + part * width + j));
        }
      }
    }
  });
  return taken;
}

}  // namespace shallownet::SN_ISA
