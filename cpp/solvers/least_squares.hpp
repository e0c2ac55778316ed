#pragma once

#include "simd/product.hpp"

namespace shallownet::SN_ISA {

// Half a sweep of implicit ALS (Hu, Koren and Volinsky 2008), by conjugate gradient (Takacs et al.
// 2011). For each row x of X, with entries r, preferences p = (r > 0), confidences c = 1 + alpha r:
//
// Objective: sum over all rows y of Y of c (p - x . y)^2 + l2 |x|^2
// Its minimum solves A x = b, with G = Y^T Y + l2 I and sums over the entries alone:
//     A = G + sum of (c - 1) y y^T,    b = sum of c p y
// Update, from the x that is there, with the residual e = b - A x and the direction d = e:
//     a = |e|^2 / (d . A d),    x += a d,    e' = e - a A d,    d = e' + |e'|^2 / |e|^2 d
//
// A few rows advance together, so that their products with G are one matrix product.
class RowSolver {
 public:
  static constexpr size_t kBatch = kProductRows;

  explicit RowSolver(const LeastSquares& problem)
      : problem_(problem),
        width_(round_up(problem.X.columns, kLanes)),
        scratch_(3 * kBatch * problem.X.stride) {}

  // Solves the rows first .. first + count - 1, and returns their objective.
  double solve(size_t first, size_t count, Worker& worker) {
    active_ = count;
    for (size_t i = 0; i < count; ++i) {
      const size_t stride = problem_.X.stride;
      float* const own = scratch_.data() + 3 * i * stride;
      rows_[i] = {first + i, problem_.X.row(first + i), own, own + stride, own + 2 * stride, 0, 0};
    }
    double objective = 0;
    multiply_by_gram(&Row::x);
    for (size_t i = 0; i < active_; ++i) objective += start(rows_[i]);
    for (size_t left = problem_.steps; left > 0 && drop_solved(); --left) {
      if (left % 16 == 0 && worker.cancelled()) break;
      multiply_by_gram(&Row::d);
      for (size_t i = 0; i < active_; ++i) objective -= step(rows_[i], left == 1);
    }
    return objective;
  }

 private:
  // The entries are taken in chunks whose rows of Y stay in the cache between their two uses.
  static constexpr size_t kChunk = 48;

  struct Row {
    size_t index;
    float *x, *e, *d;
    float* product;  // with G, and then with A
    float residual;  // |e|^2
    float solved;    // the residual at which rounding takes over
  };

  void multiply_by_gram(float* Row::* vector) {
    const float* left[kBatch];
    for (size_t i = 0; i < active_; ++i) left[i] = rows_[i].*vector;
    const Table& G = problem_.gram;
    multiply({left, active_}, {G.data, G.rows, width_, G.stride},
             [&](size_t i, size_t j, Vec cells) { store(rows_[i].product + j, cells); });
  }

  // Adds weigh(r, v . y, mask) y to the row's product for each entry, a vector of them at a time.
  template <class Weigh>
  SN_INLINE void add_entries(const Row& row, float* v, bool only_weigh, Weigh weigh) {
    const SparseRows& entries = problem_.entries;
    const size_t end = entries.offsets[row.index + 1], last = entries.offsets.back() - 1;
    for (size_t first = entries.offsets[row.index]; first < end; first += kChunk) {
      const size_t count = std::min(kChunk, end - first);
      for (size_t k = 0; k < count; ++k) {
        y_[k] = problem_.Y.row(entries.columns[first + k]);
        r_[k] = entries.values[first + k];
      }
      if (v == row.x || end - entries.offsets[row.index] > kCachedEntries) {
        for (size_t k = 0; k < count; ++k) {
          const float* const ahead =
              problem_.Y.row(entries.columns[std::min(first + k + kChunk, last)]);
          for (size_t at = 0; at < width_; at += kCacheLineFloats) __builtin_prefetch(ahead + at);
        }
      }
      dot_products({&v, 1}, {y_, count}, width_, scores_);
      for (size_t k = 0; k < count; k += kLanes) {
        const IntVec inside = first_lanes(count - k);
        store(scores_ + k, weigh(where(inside, load(r_ + k)), where(inside, load(scores_ + k))));
      }
      if (!only_weigh) add_combination({y_, count}, scores_, width_, row.product);
    }
  }
  static constexpr size_t kCachedEntries = 1024;

  // Sets the residual and the first direction, and returns the objective.
  double start(Row& row) {
    if (problem_.entries.length(row.index) == 0) {
      std::fill_n(row.x, width_, 0.0f);
      return 0;
    }
    const float unobserved = dot(row.x, row.product, width_);
    Vec observed{};
    add_entries(row, row.x, false, [&](Vec r, Vec s) {
      const Vec extra = problem_.alpha * r, p = r > 0 ? splat(1) : Vec{};
      observed += extra * (p - s) * (p - s) + p * (1 - 2 * s);
      return extra * (s - p) - p;
    });
    for (size_t at = 0; at < width_; at += kLanes) {
      store(row.e + at, -load(row.product + at));
      store(row.d + at, -load(row.product + at));
    }
    row.residual = dot(row.e, row.e, width_);
    row.solved = 1e-14f * row.residual;
    return std::isfinite(row.residual) ? double{unobserved} + sum(observed) : row.residual;
  }

  // Returns the fall of the objective. The last step needs d . A d, but not A d.
  float step(Row& row, bool last) {
    const float unobserved = dot(row.d, row.product, width_);
    Vec observed{};
    add_entries(row, row.d, last, [&](Vec r, Vec s) {
      observed += problem_.alpha * r * s * s;
      return problem_.alpha * r * s;
    });
    const float curvature = unobserved + sum(observed), before = row.residual;
    if (!(curvature > 0 && std::isfinite(curvature))) {
      row.residual = 0;
      return curvature;  // an overflow must show in the objective
    }
    const float a = before / curvature;
    Vec squares{};
    for (size_t at = 0; at < width_; at += kLanes) {
      add_to(row.x + at, a * load(row.d + at));
      const Vec e = load(row.e + at) - a * load(row.product + at);
      store(row.e + at, e);
      squares += e * e;
    }
    if (last) return a * before;
    row.residual = sum(squares);
    const float kept = row.residual / before;
    for (size_t at = 0; at < width_; at += kLanes) {
      store(row.d + at, load(row.e + at) + kept * load(row.d + at));
    }
    return a * before;
  }

  // Whether any row is left.
  bool drop_solved() {
    for (size_t i = active_; i-- > 0;) {
      if (rows_[i].residual <= rows_[i].solved) rows_[i] = rows_[--active_];
    }
    return active_ > 0;
  }

  const LeastSquares& problem_;
  size_t width_;
  AlignedFloats scratch_;
  Row rows_[kBatch];
  size_t active_ = 0;
  float* y_[kChunk];
  float r_[kChunk] = {};
  float scores_[kChunk] = {};
};

// Returns the objective, summed over the rows. The bits do not depend on the number of threads.
inline double solve_least_squares(const LeastSquares& problem, const Parallel& parallel) {
  // Tasks of about equal work, in which a row counts as much as its product with G.
  const size_t dim = problem.X.columns, rows = problem.X.rows;
  const size_t work_per_task = (size_t{1} << 21) / (dim * (problem.steps + 1)) + 1;
  std::vector<size_t> bounds{0};
  for (size_t row = 0, work = 0; row < rows;) {
    const size_t next = std::min(rows, row + RowSolver::kBatch);
    work += problem.entries.offsets[next] - problem.entries.offsets[row] + (next - row) * dim / 2;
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
