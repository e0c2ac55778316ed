// The parts of k-means beside the assignment.
#pragma once

#include "simd/transpose.hpp"
#include "solvers/row_products.hpp"
#include "sources/precise_cells.hpp"

namespace shallownet::SN_ISA {

// Takes each row whose cluster has changed from the sums of the old one to those of the new, and
// returns how many there are. A cluster's sums belong to one thread.
inline size_t move_rows(const ScaledRows& rows, const ClusterSums& job, const Parallel& parallel) {
  const FeatureRows& X = rows.X;
  std::vector<size_t> moved;
  for (size_t row = 0; row < X.rows; ++row) {
    if (job.before[row] != job.after[row]) moved.push_back(row);
  }
  const size_t cells = X.offsets ? row_start(X, X.rows) / X.rows + 1 : X.features,
               k = job.sums.rows;
  const size_t parts = parallel.threads_for(std::min(moved.size() * cells >> 17, k));
  run_workers(parallel, parts, [&](Worker& worker) {
    while (const auto part = worker.next_task()) {
      const size_t first = k * *part / parts, end = k * (*part + 1) / parts;
      for (size_t at = 0; at < moved.size(); ++at) {
        if (at % 256 == 0 && worker.cancelled()) return;
        const size_t row = moved[at];
        const auto add = [&](size_t cluster, double weight) {
          if (cluster < first || cluster >= end) return;
          double* const sums = job.sums.row(cluster);
          for_each_cell(rows, row, [=](size_t j, double x) { sums[j] += weight * x; });
          sums[X.features] += weight;
        };
        const double weight = job.weights.empty() ? 1 : job.weights[row];
        add(job.before[row], -weight);
        add(job.after[row], weight);
      }
    }
  });
  return moved.size();
}

// The weighted sum of the rows' squared distances from their centres, which are less the rows'
// centre.
inline double inertia(const ScaledRows& rows, std::span<const float> weights,
                      MatrixView<const double> centres, std::span<const uint32_t> labels,
                      const Parallel& parallel) {
  const FeatureRows& X = rows.X;
  std::vector<double> squares(centres.rows);
  for (size_t j = 0; j < centres.rows && X.offsets; ++j)
    squares[j] =
        std::inner_product(centres.row(j), centres.row(j) + X.features, centres.row(j), 0.0);
  const size_t grain = rows_per_task(X.offsets ? row_start(X, X.rows) / X.rows : X.features);
  std::vector<double> totals(ceil_div(X.rows, grain));
  parallel_ranges(parallel, X.rows, grain, [&](size_t begin, size_t end) {
    double total = 0;
    for (size_t row = begin; row < end; ++row) {
      total += (weights.empty() ? 1 : weights[row]) *
               squared_distance(rows, row, centres.row(labels[row]), squares[labels[row]]);
    }
    totals[begin / grain] = total;
  });
  return std::accumulate(totals.begin(), totals.end(), 0.0);
}

// Greedy k-means++ (Arthur and Vassilvitskii 2007). Each seed is the best of 16 rows, which are
// drawn in proportion to their weight times their squared distance from the seeds so far.
inline void choose_seeds(const ScaledRows& rows, std::span<const float> weights, uint64_t seed,
                         std::span<uint32_t> seeds, const Parallel& parallel) {
  constexpr size_t kTrials = kCacheLineFloats;
  const size_t n = rows.X.rows, d = rows.X.features;
  const AlignedFloats drawn(kTrials * d), turned(d * kTrials), products(n * kTrials),
      zeros(kTrials);
  std::vector<float> squares(n), nearest(n, std::numeric_limits<float>::infinity());
  std::vector<double> mass(n);
  RowReader reader(rows);
  for (size_t row = 0; row < n; ++row) {
    squares[row] = (rows.X.offsets ? reader.read_sparse(row) : reader.read_dense(row)).square;
    mass[row] = (row ? mass[row - 1] : 0) + weights[row];
  }
  std::vector<double> exact(kTrials * d);
  const double scale = rows.scale[0];
  Random random(seed);
  parallel_ranges({1, parallel.poll}, seeds.size(), 1, [&](size_t index, size_t) {
    uint32_t trials[kTrials];
    float own[kTrials];
    double exact_squares[kTrials] = {};
    for (size_t t = 0; t < kTrials; ++t) {
      const auto found =
          std::ranges::upper_bound(mass, random.uniform() * mass.back()) - mass.begin();
      // Without any mass, every row is a seed already. The first seed has no rivals.
      trials[t] = index == 0 && t > 0 ? trials[0]
                  : mass.back() > 0   ? static_cast<uint32_t>(std::min<size_t>(found, n - 1))
                                      : random.below(static_cast<uint32_t>(n));
      own[t] = squares[trials[t]];
      double* const x = exact.data() + t * d;
      std::fill_n(x, d, 0.0);
      for_each_cell(rows, trials[t],
                    [&](size_t j, double cell) { x[j] = cell, exact_squares[t] += cell * cell; });
      for (size_t j = 0; j < d; ++j) drawn.data()[t * d + j] = static_cast<float>(x[j] * scale);
    }
    transpose({drawn.data(), kTrials, d, d}, turned.data(), kTrials);
    project_rows(rows, {{turned.data(), d, kTrials, kTrials}}, zeros.data(),
                 {products.data(), n, kTrials, kTrials}, {parallel.threads, {}});

    double costs[kTrials] = {};
    for (size_t first = 0; first < n; first += 256) {
      Vec sums[kTrials / kLanes] = {};
      for (size_t row = first; row < std::min(first + 256, n); ++row) {
        SN_UNROLL
        for (size_t t = 0; t < kTrials; t += kLanes) {
          float* const cells = products.data() + row * kTrials + t;
          const Vec both = squares[row] + load(own + t), square = both - 2 * load(cells);
          store(cells, square);
          // Between close rows far from the origin, the product is mostly rounding.
          for (uint32_t lanes = lane_bits(square < 1e-4f * both); lanes; lanes &= lanes - 1) {
            const size_t lane = static_cast<size_t>(std::countr_zero(lanes));
            cells[lane] =
                static_cast<float>(scale * scale *
                                   squared_distance(rows, row, exact.data() + (t + lane) * d,
                                                    exact_squares[t + lane]));
          }
          sums[t / kLanes] += weights[row] * min(load(cells), splat(nearest[row]));
        }
      }
      for (size_t t = 0; t < kTrials; ++t) costs[t] += sums[t / kLanes][t % kLanes];
    }
    const auto best = static_cast<size_t>(std::ranges::min_element(costs) - costs);
    seeds[index] = trials[best];
    nearest[trials[best]] = 0;
    double total = 0;
    for (size_t row = 0; row < n; ++row) {
      nearest[row] = std::min(nearest[row], products.data()[row * kTrials + best]);
      mass[row] = total += weights[row] * nearest[row];
    }
  });
}

}  // namespace shallownet::SN_ISA
