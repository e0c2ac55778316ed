#pragma once

#include "simd/product.hpp"

namespace shallownet::SN_ISA {

// out = A T for a triangular T. The two sets of rows do not overlap.
template <Shape S>
void transform_rows(const float* A, size_t rows, Table T, float* out) {
  const float* left[kProductRows];
  for (size_t i = 0; i < rows; ++i) left[i] = A + i * T.stride;
  multiply<S>({left, rows}, {T.data, T.rows, round_up(T.columns, kLanes), T.stride},
              [&](size_t i, size_t j, Vec cells) { store(out + i * T.stride + j, cells); });
}

// Z = Y T for an upper triangular T.
inline void whiten(Table Y, Table T, Table Z, const Parallel& parallel) {
  const size_t grain = kProductRows * ((size_t{1} << 20) / (T.rows * T.stride) + 1);
  parallel_ranges(parallel, Y.rows, grain, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; row += kProductRows) {
      transform_rows<Shape::kUpper>(Y.row(row), std::min(kProductRows, end - row), T, Z.row(row));
    }
  });
}

// Half a sweep of implicit ALS (Hu, Koren and Volinsky 2008), by conjugate gradient (Takacs et al.
// 2011). For each row x of X, with entries r, preferences p = (r > 0), confidences c = 1 + alpha r:
//
// Objective: sum over all rows y of Y of c (p - x . y)^2 + l2 |x|^2
// With L L^T = Y^T Y + l2 I, change the basis to w = x L and z = y L^-T. The empty cells then cost
// no product, and fewer steps are needed. The minimum solves A w = b, with sums over the entries:
//     A = I + sum of (c - 1) z z^T,    b = sum of c p z
// Update, from the x that is there, with the residual e = b - A w and the direction d = e:
//     a = |e|^2 / (d . A d),    w += a d,    e' = e - a A d,    d = e' + |e'|^2 / |e|^2 d
class RowSolver {
 public:
  static constexpr size_t kBatch = kProductRows;

  explicit RowSolver(const LeastSquares& problem)
      : problem_(problem),
        width_(round_up(problem.X.columns, kLanes)),
        scratch_((kBatch + 3) * problem.X.stride) {}

  // Solves the rows first .. first + count - 1, and returns their objective.
  double solve(size_t first, size_t count, Worker& worker) {
    float* const W = product_ + problem_.X.stride;
    transform_rows<Shape::kLower>(problem_.X.row(first), count, problem_.L, W);
    double objective = 0;
    for (size_t i = 0; i < count; ++i) {
      begin_ = problem_.entries.offsets[first + i];
      end_ = problem_.entries.offsets[first + i + 1];
      objective += solve_row(W + i * problem_.X.stride, worker);
    }
    transform_rows<Shape::kLower>(W, count, problem_.inverse, problem_.X.row(first));
    return objective;
  }

 private:
  // The entries are taken in chunks whose rows of Z stay in the cache between their two uses.
  static constexpr size_t kChunk = 32;
  static constexpr size_t kFetchedTogether = 8;

  // An overflow shows as an objective that is not finite.
  double solve_row(float* w, Worker& worker) {
    if (begin_ == end_) {
      std::fill_n(w, width_, 0.0f);
      return 0;
    }
    const float alpha = problem_.alpha;
    Vec observed{};
    add_entries(w, true, true, [&](Vec r, Vec s) {
      const Vec p = r > 0 ? splat(1) : Vec{};
      observed += alpha * r * (p - s) * (p - s) + p * (1 - 2 * s);
      return alpha * r * (s - p) - p;
    });
    double objective = double{dot(w, w, width_)} + sum(observed);
    for (size_t at = 0; at < width_; at += kLanes) {
      store(e_ + at, -load(product_ + at));
      store(d_ + at, -load(product_ + at));
    }
    float residual = dot(e_, e_, width_);
    if (!std::isfinite(residual)) return residual;

    const float solved = 1e-14f * residual;  // rounding takes over from there
    const bool fetch = (end_ - begin_) * width_ > kCachedFloats;
    for (size_t left = problem_.steps; left > 0 && residual > solved; --left) {
      if ((fetch || left % 16 == 0) && worker.cancelled()) break;
      // The last step needs d . A d, but not A d.
      observed = Vec{};
      add_entries(d_, fetch, left > 1, [&](Vec r, Vec s) {
        observed += alpha * r * s * s;
        return alpha * r * s;
      });
      const float curvature = dot(d_, d_, width_) + sum(observed);
      if (!(curvature > 0 && std::isfinite(curvature))) return objective + curvature;
      const float a = residual / curvature;
      objective -= a * residual;
      for (size_t at = 0; at < width_; at += kLanes) add_to(w + at, a * load(d_ + at));
      if (left == 1) break;
      for (size_t at = 0; at < width_; at += kLanes) add_to(e_ + at, -a * load(product_ + at));
      const float before = std::exchange(residual, dot(e_, e_, width_));
      for (size_t at = 0; at < width_; at += kLanes) {
        store(d_ + at, load(e_ + at) + residual / before * load(d_ + at));
      }
    }
    return objective;
  }

  // Calls weigh(r, v . z) on the entries, a vector of them at a time, padded with zeros. If asked,
  // sets the product to v + the sum of each result times its z.
  template <class Weigh>
  SN_INLINE void add_entries(float* v, bool fetch, bool want_product, Weigh weigh) {
    const SparseRows& entries = problem_.entries;
    const size_t last = entries.offsets.back() - 1;
    for (size_t at = 0; want_product && at < width_; at += kLanes)
      store(product_ + at, load(v + at));
    for (size_t first = begin_; first < end_; first += kChunk) {
      const size_t count = std::min(kChunk, end_ - first);
      if (first != listed_) {
        for (size_t k = 0; k < count; ++k) z_[k] = problem_.Z.row(entries.columns[first + k]);
        std::copy_n(&entries.values[first], count, r_);
        listed_ = first;
      }
      // A few rows at a time, so that the fetches are spread among the products.
      for (size_t k = 0; k < count; k += kFetchedTogether) {
        const size_t some = std::min(kFetchedTogether, count - k);
        for (size_t j = 0; fetch && j < some; ++j) {
          const float* const ahead =
              problem_.Z.row(entries.columns[std::min(first + k + j + kChunk, last)]);
          for (size_t at = 0; at < width_; at += kCacheLineFloats) __builtin_prefetch(ahead + at);
        }
        dot_products({&v, 1}, {z_ + k, some}, width_, scores_ + k);
      }
      for (size_t k = 0; k < count; k += kLanes) {
        const IntVec inside = first_lanes(count - k);
        store(scores_ + k, weigh(where(inside, load(r_ + k)), where(inside, load(scores_ + k))));
      }
      if (want_product) add_combination({z_, count}, scores_, width_, product_);
    }
  }

  const LeastSquares& problem_;
  size_t width_;
  AlignedFloats scratch_;
  float* const e_ = scratch_.data();
  float* const d_ = e_ + problem_.X.stride;
  float* const product_ = d_ + problem_.X.stride;
  size_t begin_ = 0;  // of the row's entries
  size_t end_ = 0;
  size_t listed_ = std::numeric_limits<size_t>::max();  // the first entry in z_ and r_
  float* z_[kChunk];
  float r_[kChunk] = {};
  float scores_[kChunk] = {};
};

// Returns the objective, summed over the rows. The bits do not depend on the number of threads.
inline double solve_least_squares(const LeastSquares& problem, const Parallel& parallel) {
  // Tasks of about equal work, in which a row also counts for its changes of basis.
  const size_t dim = problem.X.columns, rows = problem.X.rows;
  const size_t work_per_task = (size_t{1} << 21) / (dim * (problem.steps + 1)) + 1;
  std::vector<size_t> bounds{0};
  for (size_t row = 0, work = 0; row < rows;) {
    const size_t next = std::min(rows, row + RowSolver::kBatch);
    work += problem.entries.offsets[next] - problem.entries.offsets[row] + (next - row) * dim / 4;
    row = next;
    if (work >= work_per_task || row == rows) bounds.push_back(row), work = 0;
  }
  std::vector<double> objectives(bounds.size() - 1);
  run_workers(parallel, objectives.size(), [&](Worker& worker) {
    RowSolver solver(problem);
    while (const auto task = worker.next_task()) {
      double objective = 0;
      const size_t end = bounds[*task + 1];
      for (size_t row = bounds[*task]; row < end; row += RowSolver::kBatch) {
        objective += solver.solve(row, std::min(RowSolver::kBatch, end - row), worker);
      }
      objectives[*task] = objective;
    }
  });
  return std::accumulate(objectives.begin(), objectives.end(), 0.0);
}

}  // namespace shallownet::SN_ISA
