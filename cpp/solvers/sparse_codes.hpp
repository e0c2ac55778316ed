#pragma once

#include "simd/tile.hpp"

namespace shallownet::SN_ISA {

// Objective, for a row x and atoms D with G = D D^T and c = D x:
//     |x - a D|^2 / 2 + l1 |a|_1,    or without l1 and with few atoms
// Update (Lee et al. 2007): the atom of the largest residual correlation r = c - G a joins the
// active ones S, with r's sign s. Then a moves toward the solution of
//     G[S, S] a = c[S] - l1 s
// and an atom whose coefficient reaches 0 on the way leaves. It ends when no |r| exceeds l1. With
// l1 = 0 and no leaving, this is orthogonal matching pursuit.
class CodeSolver {
 public:
  CodeSolver(Table gram, const CodeOptions& options)
      : gram_(gram),
        options_(options),
        l1_(options.greedy ? 0 : options.l1),
        residual_(gram.stride) {}

  // Overwrites the correlations with the code. Returns how far the objective is below |x|^2 / 2.
  double solve(float* cells, Worker& worker) {
    const size_t k = gram_.rows;
    float* const r = residual_.data();
    active_.clear();
    float largest = 0;  // of the correlations
    for (size_t step = 0; step < 8 * options_.most_atoms + 16; ++step) {
      if (active_.size() == options_.most_atoms || (step % 64 == 63 && worker.cancelled())) break;
      std::copy_n(cells, k, r);
      rows_.resize(active_.size()), weights_.resize(active_.size());
      for (size_t i = 0; i < active_.size(); ++i)
        rows_[i] = gram_.row(active_[i].atom), weights_[i] = static_cast<float>(-active_[i].value);
      add_combination({rows_.data(), rows_.size()}, weights_.data(), gram_.stride, r);
      double length = 0;
      for (const Active& each : active_)
        r[each.atom] = 0, length = std::max(length, std::abs(each.value));
      const auto [atom, size] = strongest();
      if (step == 0) largest = size;
      const double bar = l1_ + 1.1 * kRidge * std::max<double>(largest, length);
      if (!(size > bar) || !join(atom, r[atom] > 0 ? 1 : -1, cells[atom]) || !descend(atom)) break;
    }
    std::fill_n(cells, k, 0.0f);
    double gain = 0;
    for (const Active& each : active_) {
      cells[each.atom] = static_cast<float>(each.value);
      gain += each.value * each.target / 2;
    }
    return gain;
  }

 private:
  // The lasso adds this to G's diagonal, which is above its rounding errors. With an atom that
  // depends on the active ones, the step then runs along the dependence until another leaves.
  static constexpr double kRidge = 2e-6;

  struct Active {
    size_t atom;
    double sign;
    double target;  // c - l1 s
    double value;
  };

  // Row i of the Cholesky factor of G[S, S].
  double* factor(size_t i) { return factor_.data() + i * (i + 1) / 2; }

  std::pair<size_t, float> strongest() const {
    const auto size_at = [&](size_t j) {
      return options_.positive ? load(residual_.data() + j) : abs(load(residual_.data() + j));
    };
    Vec tops[2] = {};
    for (size_t j = 0; j < gram_.stride; j += kLanes)
      tops[j / kLanes % 2] = max(size_at(j), tops[j / kLanes % 2]);
    const float top = -least(-max(tops[0], tops[1]));
    for (size_t j = 0; j < gram_.stride; j += kLanes) {
      if (const uint32_t lanes = lane_bits(size_at(j) == top))
        return {j + static_cast<size_t>(std::countr_zero(lanes)), top};
    }
    return {0, 0};
  }

  // Overwrites b with L^-1 b.
  void solve_lower(double* b, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      const double* const row = factor(i);
      double rest = b[i];
      for (size_t j = 0; j < i; ++j) rest -= row[j] * b[j];
      b[i] = rest * inverse_pivots_[i];
    }
  }

  bool join(size_t atom, double sign, double correlation) {
    const size_t s = active_.size();
    if (inverse_pivots_.size() <= s) {
      factor_.resize((s + 1) * (s + 2) / 2), inverse_pivots_.resize(s + 1);
      forward_.resize(s + 1), solution_.resize(s + 1);
    }
    double* const row = factor(s);
    for (size_t i = 0; i < s; ++i) row[i] = gram_.row(atom)[active_[i].atom];
    solve_lower(row, s);
    double pivot = gram_.row(atom)[atom], rest = correlation - l1_ * sign;
    active_.push_back({atom, sign, rest, 0});
    for (size_t i = 0; i < s; ++i) pivot -= row[i] * row[i], rest -= row[i] * forward_[i];
    if (l1_ > 0) pivot += kRidge;
    if (pivot < (l1_ > 0 ? kRidge / 2 : 5 * kRidge)) return active_.pop_back(), false;
    row[s] = std::sqrt(pivot);
    inverse_pivots_[s] = 1 / row[s];
    forward_[s] = rest * inverse_pivots_[s];
    return true;
  }

  // False if the new atom leaves at once, which only rounding can cause.
  bool descend(size_t newcomer) {
    for (bool first = true;; first = false) {
      const size_t s = active_.size();
      double* const a = solution_.data();
      std::copy_n(forward_.data(), s, a);
      for (size_t i = s; i-- > 0;) {
        const double *const row = factor(i), value = a[i] *= inverse_pivots_[i];
        for (size_t j = 0; j < i; ++j) a[j] -= row[j] * value;
      }
      double share = 1;
      size_t leaving = s;
      for (size_t i = 0; i < s && (!options_.greedy || options_.positive); ++i) {
        if (a[i] * active_[i].sign >= 0) continue;
        const double until_zero = active_[i].value / (active_[i].value - a[i]);
        if (until_zero <= share) share = until_zero, leaving = i;
      }
      for (size_t i = 0; i < s; ++i) active_[i].value += share * (a[i] - active_[i].value);
      if (leaving == s) return true;
      const bool at_once = first && active_[leaving].atom == newcomer;
      leave(leaving);
      if (at_once) return false;
    }
  }

  // Drops a row of the factor. Givens rotations make the later ones triangular again.
  void leave(size_t position) {
    active_.erase(active_.begin() + static_cast<std::ptrdiff_t>(position));
    const size_t s = active_.size();
    for (size_t j = position; j < s; ++j) {
      const double* const next = factor(j + 1);
      const double length = std::sqrt(next[j] * next[j] + next[j + 1] * next[j + 1]);
      const double cos = next[j] / length, sin = next[j + 1] / length;
      for (size_t i = j + 1; i <= s; ++i) {
        double* const row = factor(i);
        row[j + 1] =
            cos * row[j + 1] - sin * std::exchange(row[j], cos * row[j] + sin * row[j + 1]);
      }
      std::copy_n(next, j + 1, factor(j));
      inverse_pivots_[j] = 1 / length;
    }
    for (size_t i = 0; i < s; ++i) forward_[i] = active_[i].target;
    solve_lower(forward_.data(), s);
  }

  Table gram_;
  CodeOptions options_;
  float l1_;
  AlignedFloats residual_;
  std::vector<Active> active_;
  std::vector<double> factor_, inverse_pivots_;
  std::vector<double> forward_;  // L^-1 times the targets
  std::vector<double> solution_;
  std::vector<float*> rows_;
  std::vector<float> weights_;
};

// Turns each row's correlations into its code, and writes what CodeSolver::solve returns.
inline void solve_codes(Matrix cells, Table gram, const CodeOptions& options, double* gains,
                        const Parallel& parallel) {
  constexpr size_t kGrain = 32;
  run_workers(parallel, ceil_div(cells.rows, kGrain), [&](Worker& worker) {
    CodeSolver solver(gram, options);
    while (const auto task = worker.next_task()) {
      for (size_t row = *task * kGrain; row < std::min(cells.rows, (*task + 1) * kGrain); ++row)
        gains[row] = solver.solve(cells.row(row), worker);
    }
  });
}

}  // namespace shallownet::SN_ISA
