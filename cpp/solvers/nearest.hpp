#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

// x . d / |x| for a unit direction d; 0 for a zero x.
// Memory is the limit here, so the norm comes free and none need be stored.
SN_INLINE float cosine(const float* x, const float* d, size_t size) {
  if (size >= kLanes) {
    // The last vector overlaps the one before, so that nothing is read past the row.
    const size_t last = size - kLanes, whole = round_up(last, kLanes);
    const Vec tail = where(~first_lanes(whole - last), load(x + last));
    Vec dots = tail * load(d + last), squares = tail * tail;
    for (size_t at = 0; at < whole; at += kLanes) {
      const Vec part = load_once(x + at);
      dots += part * load(d + at);
      squares += part * part;
    }
    const Quad sums = sum_each(dots, squares, dots, squares);
    if (sums[1] > 1e-25f && sums[1] < 1e35f) return sums[0] / std::sqrt(sums[1]);
  }
  // A short row, or one whose squares leave the range of float.
  double dot = 0, square = 0;
  for (size_t at = 0; at < size; ++at) {
    dot += double{x[at]} * d[at];
    square += double{x[at]} * x[at];
  }
  return square > 0 ? static_cast<float>(dot / std::sqrt(square)) : 0;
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
      for (size_t row = *task * grain; row < end; ++row) {
        top.offer({row, cosine(rows.row(row), direction, rows.columns)});
      }
    }
    tops[worker.index()] = std::move(top);
  });
  return TopMatches::merge(tops);
}

}  // namespace shallownet::SN_ISA
