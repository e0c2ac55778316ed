#pragma once

#include "simd/math.hpp"
#include "solvers/two_nearest.hpp"
#include "sources/precise_cells.hpp"
#include "sources/row_block.hpp"

namespace shallownet::SN_ISA {

// Objective: each row's nearest centre, by |z - c|^2 = |z|^2 - 2 z . c + |c|^2.
//
// A row is skipped while its distance to its own centre is known to be below that to any other, and
// so is a group of centres (Ding et al. 2015). As the centres move, the triangle inequality gives
//     upper += the drift of the row's centre,    lower[group] -= the largest drift in the group
// The products are in float32, with their rounding errors allowed for. Where those leave the winner
// in doubt, it is decided in double precision.
class Assigner {
 public:
  explicit Assigner(const Assignment& job)
      : job_(job),
        d_(job.rows.X.features),
        k_(job.centres.rows),
        width_(job.panels.stride),
        groups_(job.panels.rows / d_),
        stride_(round_up(groups_, kCacheLineFloats)),
        error_(1.2e-7f * (4 + std::sqrt(static_cast<float>(d_)))),
        reader_(job.rows),
        norms_(groups_ * width_),
        group_drifts_(stride_),
        least_(kBlock * stride_),
        latest_(kBlock * width_),
        best_(kBlock * width_),
        wanted_by_(groups_) {
    if (!job.rows.X.offsets)
      block_.emplace(job.rows, std::clamp<size_t>(kCachedFloats / d_, 48, kBlock));
    if (block_ && k_ <= kFewCentres && k_ * d_ <= kFewCells) two_nearest_.emplace(d_);
    const double scale = job.rows.scale[0];
    for (size_t j = 0; j < groups_ * width_; ++j) {
      norms_.data()[j] =
          j < k_ ? static_cast<float>((1 - error_) * job.squares[j] * scale * scale) : kFar;
      float& drift = group_drifts_.data()[j / width_];
      if (j < k_) drift = std::max(drift, job.drifts[j]);
    }
  }

  void run(size_t begin, size_t end, Worker& worker) {
    const size_t capacity = block_ ? block_->capacity() : kBlock;
    for (size_t row = begin; row < end && !worker.cancelled();) {
      for (points_.clear(); row < end && points_.size() < capacity; ++row) {
        if (!is_settled(row)) points_.push_back({row});
      }
      if (two_nearest_) settle_clear_points();
      read_points();
      for (uint32_t i = 0; i < points_.size(); ++i) wanted_by_[first_group(i)].push_back(i);
      score_wanted_groups();
      for (uint32_t i = 0; i < points_.size(); ++i) want_other_groups(i);
      score_wanted_groups();
      for (size_t i = 0; i < points_.size(); ++i) decide(i);
    }
  }

 private:
  static constexpr size_t kBlock = 384;
  static constexpr size_t kFewCentres = 128, kFewCells = 4096;
  static constexpr float kFar = std::numeric_limits<float>::infinity();

  // A row whose centre may have changed.
  struct Point {
    size_t row;
    float square = 0;   // of its norm
    float best = kFar;  // the least score so far; scores are lower bounds on |z - c|^2 - |z|^2
    size_t best_group = 0;
    size_t first_cell = 0, end_cell = 0;  // of a sparse row
  };

  bool has_bounds(size_t row) const {
    return job_.lower.rows > 0 && job_.labels[row] != kNoCluster;
  }

  size_t first_group(size_t i) const {
    return has_bounds(points_[i].row) ? job_.labels[points_[i].row] / width_ : 0;
  }

  SN_INLINE bool is_settled(size_t row) const {
    if (!has_bounds(row)) return false;
    const float upper = job_.upper[row] =
        (job_.upper[row] + job_.drifts[job_.labels[row]]) * kAbove;
    float* const lower = job_.lower.row(row);
    IntVec open{};
    for (size_t g = 0; g < groups_; g += kLanes) {
      const Vec bounds = load(lower + g) * kBelow - load(group_drifts_.data() + g);
      store(lower + g, bounds);
      open |= bounds <= upper;
    }
    return lane_bits(open) == 0;
  }

  // Leaves only the points whose winner is in doubt. All groups get the runner-up's bound.
  void settle_clear_points() {
    TwoNearest& found = *two_nearest_;
    const size_t step = std::min(TwoNearest::kRows, block_->capacity());
    size_t left = 0;
    for (size_t first = 0; first < points_.size(); first += step) {
      block_->clear();
      const size_t count = std::min(step, points_.size() - first);
      for (size_t i = 0; i < count; ++i) block_->add(points_[first + i].row);
      found.start(block_->view());
      for (size_t g = 0, c = 0; g < groups_; ++g, c += width_)
        found.score({job_.panels.row(g * d_), std::min(width_, k_ - c), 1, width_},
                    norms_.data() + c, c);
      for (size_t i = 0; i < count; ++i) {
        const size_t row = points_[first + i].row;
        const auto label = static_cast<uint32_t>(found.labels[i]);
        const float base = (1 - error_) * found.squares[i];
        const float bar = bar_for(found.best[i], found.squares[i], label);
        if (!(found.second[i] > bar)) {
          points_[left++] = {row};
          continue;
        }
        job_.labels[row] = label;
        job_.upper[row] = std::sqrt(std::max(base + bar, 0.0f)) * kAbove;
        for (size_t g = 0; g < groups_ && job_.lower.rows > 0; g += kLanes) {
          const Vec bound = splat(std::sqrt(std::max(base + found.second[i], 0.0f)));
          store(job_.lower.row(row) + g, first_lanes(groups_ - g) ? bound : splat(kFar));
        }
      }
    }
    points_.resize(left);
  }

  // A score up to this may be below the best one but for rounding.
  float bar_for(float best, float square, size_t label) const {
    return best + 2.1f * error_ * (square + norms_.data()[label]);
  }

  void read_points() {
    if (block_) block_->clear();
    columns_.clear(), values_.clear();
    for (size_t i = 0; i < points_.size(); ++i) {
      Point& point = points_[i];
      if (i + 3 < points_.size()) reader_.expect(points_[i + 3].row);
      if (block_) {
        block_->add(point.row);
        const float* const z = block_->view().row(i);
        point.square = padded_dot(z, z, round_up(d_, kLanes));
      } else {
        const FeatureRow z = reader_.read_sparse(point.row);
        point.square = z.square, point.first_cell = values_.size();
        columns_.insert(columns_.end(), z.columns, z.columns + z.count);
        values_.insert(values_.end(), z.values, z.values + z.count);
        point.end_cell = values_.size();
      }
      std::fill_n(least_.data() + i * stride_, stride_, kFar);
    }
  }

  void want_other_groups(uint32_t i) {
    const Point& point = points_[i];
    const size_t first = first_group(i);
    const bool bounded = has_bounds(point.row);
    // A centre within reach is at most this far from the origin.
    const float reach = std::sqrt(std::max(point.best + point.square, 0.0f));
    const float norm = 1.01f * (reach + std::sqrt(point.square));
    const float upper = std::sqrt(reach * reach + 3 * error_ * (point.square + norm * norm));
    for (size_t g = 0; g < groups_; g += kLanes) {
      IntVec open = first_lanes(groups_ - g);
      if (bounded) open &= load(job_.lower.row(point.row) + g) <= upper;
      for (uint32_t lanes = lane_bits(open); lanes; lanes &= lanes - 1) {
        const size_t group = g + static_cast<size_t>(std::countr_zero(lanes));
        if (group != first) wanted_by_[group].push_back(i);
      }
    }
  }

  void score_wanted_groups() {
    for (size_t group = 0; group < groups_; ++group) {
      std::vector<uint32_t>& wanted = wanted_by_[group];
      score(group, wanted);
      for (size_t at = 0; at < wanted.size(); ++at) {
        const float* const scores = latest_.data() + at * width_;
        Vec lowest = load(scores);
        for (size_t j = kLanes; j < width_; j += kLanes) lowest = min(lowest, load(scores + j));
        const float value = least_.data()[wanted[at] * stride_ + group] = least(lowest);
        if (Point& point = points_[wanted[at]]; value < point.best) {
          point.best = value, point.best_group = group;
          for (size_t j = 0; j < width_; j += kLanes)
            store(best_.data() + wanted[at] * width_ + j, load(scores + j));
        }
      }
      wanted.clear();
    }
  }

  // Fills latest_, with a row for each of the points.
  void score(size_t group, std::span<const uint32_t> wanted) {
    const float* const norms = norms_.data() + group * width_;
    float* const scores = latest_.data();
    const size_t width = width_;
    if (block_) {
      const float* rows[kBlock];
      for (size_t at = 0; at < wanted.size(); ++at) rows[at] = block_->view().row(wanted[at]);
      multiply({rows, wanted.size()}, {job_.panels.row(group * d_), d_, width, width},
               [=](size_t i, size_t j, Vec cells) {
                 store(scores + i * width + j, cells + load(norms + j));
               });
      return;
    }
    for (size_t at = 0; at < wanted.size(); ++at) {
      const Point& point = points_[wanted[at]];
      picked_.clear();
      for (size_t cell = point.first_cell; cell < point.end_cell; ++cell)
        picked_.push_back(job_.panels.row(group * d_ + columns_[cell]));
      std::copy_n(norms, width, scores + at * width);
      add_combination({picked_.data(), picked_.size()}, values_.data() + point.first_cell, width,
                      scores + at * width);
    }
  }

  void decide(size_t i) {
    const Point& point = points_[i];
    float *const least_of = least_.data() + i * stride_, *const scores = best_.data() + i * width_;
    size_t lane = 0;
    while (lane + 1 < width_ && scores[lane] != point.best) ++lane;
    size_t label = std::min(point.best_group * width_ + lane, k_ - 1);
    scores[lane] = kFar;
    Vec others = load(scores);
    for (size_t j = kLanes; j < width_; j += kLanes) others = min(others, load(scores + j));
    least_of[point.best_group] = least(others);

    const float base = (1 - error_) * point.square;
    const float bar = bar_for(point.best, point.square, label);
    float square = base + bar;
    IntVec doubt{};
    for (size_t g = 0; g < groups_; g += kLanes) doubt |= load(least_of + g) <= bar;
    if (lane_bits(doubt) != 0) {
      least_of[point.best_group] = point.best;
      double best = std::numeric_limits<double>::infinity();
      for (size_t j = 0; j < k_; ++j) {
        if (!(least_of[j / width_] <= bar)) continue;
        if (const double own =
                squared_distance(job_.rows, point.row, job_.centres.row(j), job_.squares[j]);
            own < best)
          best = own, label = j;
      }
      square = static_cast<float>(best * job_.rows.scale[0] * job_.rows.scale[0]);
    }
    const bool bounded = has_bounds(point.row);
    job_.labels[point.row] = static_cast<uint32_t>(label);
    // NaN in the row shows here.
    job_.upper[point.row] = std::sqrt(std::max(square, 0.0f)) * kAbove + 0 * point.square;
    for (size_t g = 0; g < groups_ && job_.lower.rows > 0; g += kLanes) {
      float* const lower = job_.lower.row(point.row) + g;
      const Vec found = load(least_of + g), bounds = sqrt(max(found + base, Vec{}));
      const IntVec skipped =
          (found == kFar) & (lane_indices() != static_cast<int>(point.best_group - g));
      store(lower, bounded ? (skipped ? load(lower) : bounds) : bounds);
    }
  }

  // The bounds' own rounding must not tighten them.
  static constexpr float kAbove = 1 + 2e-7f, kBelow = 1 - 2e-7f;

  const Assignment& job_;
  size_t d_, k_, width_, groups_, stride_;
  float error_;  // of a score, as a share of |z|^2 + |c|^2
  RowReader reader_;
  std::optional<RowBlock> block_;
  std::optional<TwoNearest> two_nearest_;
  AlignedFloats norms_, group_drifts_;
  AlignedFloats least_;   // for each point, each group's least score
  AlignedFloats latest_;  // one group's scores
  AlignedFloats best_;    // for each point, its best group's scores
  std::vector<std::vector<uint32_t>> wanted_by_;
  std::vector<Point> points_;
  std::vector<uint32_t> columns_;
  std::vector<float> values_;
  std::vector<float*> picked_;
};

inline void assign_rows(const Assignment& job, const Parallel& parallel) {
  const FeatureRows& X = job.rows.X;
  const size_t cells = X.offsets ? 8 * row_start(X, X.rows) / X.rows + 1 : X.features;
  const size_t grain =
      std::max<size_t>((size_t{1} << 24) / ((cells + 16) * (job.centres.rows + 16)), 768);
  run_workers(parallel, ceil_div(X.rows, grain), [&](Worker& worker) {
    Assigner assigner(job);
    while (const auto task = worker.next_task())
      assigner.run(*task * grain, std::min(X.rows, (*task + 1) * grain), worker);
  });
}

}  // namespace shallownet::SN_ISA
