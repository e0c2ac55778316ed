#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

// x . d / |x| for a unit direction d; 0 for a zero x. For a row that float cannot handle.
inline float precise_cosine(const float* x, const float* d, size_t size) {
  double dot = 0, square = 0;
  for (size_t at = 0; at < size; ++at) {
    dot += double{x[at]} * d[at];
    square += double{x[at]} * x[at];
  }
  return square > 0 ? static_cast<float>(dot / std::sqrt(square)) : 0;
}

// The same for four rows side by side. Memory is the limit, so the norms come free and none need
// be stored. Rows that are clearly below a positive `bar` may get -1.
SN_INLINE Quad cosines(const float* const (&x)[4], const float* d, size_t size, float bar) {
  Vec dots[4] = {}, squares[4] = {};
  const auto add = [&](size_t at, auto masked) {
    const Vec direction = load(d + at);
    SN_UNROLL
    for (size_t i = 0; i < 4; ++i) {
      const Vec part = masked(load_once(x[i] + at));
      dots[i] += part * direction;
      squares[i] += part * part;
    }
  };
  if (size >= kLanes) {
    // The last vector overlaps the one before, so that nothing is read past the row.
    const size_t last = size - kLanes, whole = round_up(last, kLanes);
    for (size_t at = 0; at < whole; at += kLanes) add(at, [](Vec part) { return part; });
    add(last, [&](Vec part) { return where(~first_lanes(whole - last), part); });
  }
  Quad dot = sum_each(dots[0], dots[1], dots[2], dots[3]);
  Quad square = sum_each(squares[0], squares[1], squares[2], squares[3]);
  for (size_t at = 0; size < kLanes && at < size; ++at) {
    const Quad cells{x[0][at], x[1][at], x[2][at], x[3][at]};
    dot += cells * d[at];
    square += cells * cells;
  }
  const auto low = (dot * (dot > 0 ? dot : Quad{}) < 0.9999f * bar * bar * square) &
                   (square > 1e-25f) & (square < 1e35f);
  if (bar > 1e-3f && (low[0] & low[1] & low[2] & low[3])) return Quad{} - 1;
  Quad roots;
  SN_UNROLL
  for (size_t i = 0; i < 4; ++i) roots[i] = __builtin_sqrtf(square[i]);
  Quad result = dot / roots;
  for (size_t i = 0; i < 4; ++i) {
    if (!(square[i] > 1e-25f && square[i] < 1e35f)) [[unlikely]]
      result[i] = precise_cosine(x[i], d, size);
  }
  return result;
}

// The n rows of highest cosine with a unit direction, best first.
inline std::vector<Match> nearest(ConstMatrix rows, const float* direction, size_t n,
                                  const Parallel& parallel) {
  // One long task for each thread, if Ctrl-C allows: its part may still be in its cache.
  const size_t least = rows_per_task(rows.columns);
  const size_t grain = std::clamp(ceil_div(rows.rows, parallel.threads), least, 128 * least);
  const size_t tasks = ceil_div(rows.rows, grain);
  std::vector<TopMatches> tops(parallel.threads_for(tasks), TopMatches(n));
  run_workers(parallel, tasks, [&](Worker& worker) {
    TopMatches top(n);
    while (const auto task = worker.next_task()) {
      const size_t end = std::min(rows.rows, (*task + 1) * grain);
      // Four streams that lie far apart are fetched faster than one.
      const size_t first = *task * grain, quarter = ceil_div(end - first, 4);
      for (size_t row = first; row < first + quarter; ++row) {
        const float* x[4];
        for (size_t i = 0; i < 4; ++i) x[i] = rows.row(std::min(row + i * quarter, end - 1));
        const Quad found = cosines(x, direction, rows.columns, top.bar());
        for (size_t i = 0; i < 4; ++i) {
          if (found[i] >= top.bar() && row + i * quarter < end)
            top.offer({row + i * quarter, found[i]});
        }
      }
    }
    tops[worker.index()] = std::move(top);
  });
  return TopMatches::merge(tops);
}

}  // namespace shallownet::SN_ISA
