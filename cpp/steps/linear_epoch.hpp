#pragma once

#include "steps/linear.hpp"
#include "steps/settle.hpp"

namespace shallownet::SN_ISA {

// Sets every row to the rows' mean.
inline void average_rows(Matrix copies, const Parallel& parallel) {
  if (copies.rows < 2) return;
  constexpr size_t kPiece = 2048;
  const size_t grain = round_up(std::max(4 * kPiece, copies.columns / (4 * copies.rows)), kPiece);
  parallel_ranges(parallel, copies.columns, grain, [&](size_t begin, size_t end) {
    const float share = 1 / static_cast<float>(copies.rows);
    for (; begin < end; begin += kPiece) {
      const size_t size = std::min(kPiece, end - begin);
      float* const mean = copies.row(0) + begin;
      for (size_t copy = 1; copy < copies.rows; ++copy) {
        const float factor = copy + 1 == copies.rows ? share : 1;
        const float* const other = copies.row(copy) + begin;
        for (size_t at = 0; at < size; ++at) mean[at] = (mean[at] + other[at]) * factor;
      }
      for (size_t copy = 1; copy < copies.rows; ++copy)
        std::copy_n(mean, size, copies.row(copy) + begin);
    }
  });
}

// An epoch is cut into rounds, and a round into a shard for each thread. A shard trains its own
// copy of the weights, and the copies are averaged after each round, so timing does not affect the
// result. If the layout is Shared, only the hot features are copied.
template <class Layout, bool Shared = false>
class LinearEpoch {
 public:
  LinearEpoch(const LinearData& data, const LinearState& state, const LinearOptions& options,
              const Parallel& parallel)
      : data_(data),
        state_(state),
        options_(options),
        team_{parallel.threads, nullptr},
        order_(ceil_div(data.X.rows, options.block), options.seed),
        shards_(state.intercepts.rows),
        width_(data.outputs == 1 ? 1 : round_up(data.outputs, 4)),
        hot_stride_(round_up(options.hot_features.size() * width_, kCacheLineFloats)),
        hot_(shards_.size() * hot_stride_) {
    // A round is too short to poll in, so this loop does.
    parallel_ranges({1, parallel.poll}, options.rounds, 1,
                    [&](size_t round, size_t) { run_round(round); });
  }

  double loss() const {
    double total = 0;
    for (const auto& shard : shards_) total += shard->loss;
    return total;
  }

 private:
  struct alignas(kCacheLineBytes) Shard {
    LinearStep<Layout> step;
    double loss = 0;
    std::vector<size_t> rows = {};
  };

  void run_round(size_t round) {
    const size_t threads = shards_.size();
    if (Shared && settle_first_) settle_together(round);
    run_workers(team_, threads, [&](Worker& worker) {
      // A thread keeps to its own shard, whose copy is in its cache, if the whole team has come.
      for (size_t shard = worker.index(); shard < threads; shard += worker.team_size()) {
        run_shard(shard, round * threads + shard, round + 1 == options_.rounds);
      }
    });
    average_rows(state_.intercepts, team_);
    if constexpr (Shared) {
      average_rows({hot_.data(), threads, hot_stride_, hot_stride_}, team_);
      for_each_hot_row(hot_.data(),
                       [&](float* shared, float* own) { std::copy_n(own, width_, shared); });
      if (!settle_first_) settle_together(options_.rounds - 1 - round);
    } else {
      for (const Matrix& copies : {state_.weights, state_.settled, state_.totals})
        average_rows(copies, team_);
    }
  }

  void run_shard(size_t index, size_t part, bool last) {
    if (!shards_[index]) shards_[index].reset(new Shard{{data_, state_, options_, index}});
    auto& [step, loss, rows] = *shards_[index];
    if constexpr (Shared) {
      float* const copy = hot_.data() + index * hot_stride_;
      for_each_hot_row(copy, [&](float* shared, float* own) { std::copy_n(shared, width_, own); });
      step.layout.share(options_.hot_rows, copy, shards_.size());
    }
    const size_t count = list_rows(part, rows), stretch = Shared ? 0 : options_.stretch;
    for (size_t at = 0; at < count;) {
      if (stretch && settle_first_ && step.unsettled == 0) settle_copy(index, stretch);
      const size_t some = stretch ? std::min(count - at, stretch - step.unsettled) : count - at;
      loss += step.train(rows.data() + at, some);
      at += some;
      if (!stretch || step.unsettled != stretch) continue;
      if (!settle_first_) settle_copy(index, stretch);
      step.unsettled = 0;
    }
    if (last && stretch && !settle_first_ && step.unsettled) settle_copy(index, step.unsettled);
  }

  // Shared weights are settled between rounds, once in about a stretch.
  void settle_together(size_t round) {
    if (options_.stretch == 0) return;
    const size_t settlings =
        std::clamp<size_t>(data_.X.rows / options_.stretch, 1, options_.rounds);
    if (round * settlings % options_.rounds >= settlings) return;
    parallel_ranges(team_, data_.X.features, rows_per_task(width_), [&](size_t begin, size_t end) {
      settle(data_, state_, options_, 0, data_.X.rows / settlings, begin, end);
    });
  }

  void settle_copy(size_t index, size_t steps) {
    settle(data_, state_, options_, index, steps, 0, data_.X.features);
    if (options_.rule != LinearRule::kAveraged) return;
    float* const b = state_.intercepts.row(index);
    const size_t k = data_.outputs;
    for (size_t j = 0; j < k; ++j) b[k + j] += static_cast<float>(steps) * b[j];
    b[2 * k] += static_cast<float>(steps);
  }

  // Returns how many there are. Some spare ones follow, for looking ahead.
  size_t list_rows(size_t part, std::vector<size_t>& rows) const {
    const size_t n = data_.X.rows, block = options_.block;
    const size_t positions = options_.shuffle ? order_.positions() : ceil_div(n, block);
    const size_t parts = options_.rounds * shards_.size();
    const auto bound = [&](size_t index) {
      return static_cast<size_t>(static_cast<__uint128_t>(positions) * index / parts);
    };
    rows.resize((bound(part + 1) - bound(part)) * block + LinearStep<Layout>::kLookAhead);
    size_t count = 0;
    for (size_t at = bound(part), end = bound(part + 1); at < end; ++at) {
      const size_t first = block * (options_.shuffle ? order_[at] : at);
      for (size_t row = first; row < first + block; ++row) {
        rows[count] = row;
        count += row < n;
      }
    }
    std::fill_n(rows.data() + count, LinearStep<Layout>::kLookAhead, 0);
    return count;
  }

  template <class Use>
  void for_each_hot_row(float* copy, Use use) const {
    for (const uint32_t feature : options_.hot_features) {
      use(state_.weights.data + feature * width_, std::exchange(copy, copy + width_));
    }
  }

  const LinearData& data_;
  const LinearState& state_;
  const LinearOptions& options_;
  // The remembering rule settles before a stretch, so that it ends on weights that fit the rows.
  // With l1 it must end on the zeros that settling makes.
  const bool settle_first_ = options_.rule == LinearRule::kRemembered && options_.l1 == 0;
  Parallel team_;
  Shuffle order_;
  std::vector<std::unique_ptr<Shard>> shards_;
  size_t width_;
  size_t hot_stride_;
  AlignedFloats hot_;
};

inline LinearTotals train_linear(const LinearData& data, const LinearState& state,
                                 const LinearOptions& options, const Parallel& parallel) {
  const auto run = [&]<class Cell>(Cell) {
    return options.hot_rows.empty()
               ? LinearEpoch<SparseWeights<Cell, false>>(data, state, options, parallel).loss()
               : LinearEpoch<SparseWeights<Cell, true>, true>(data, state, options, parallel)
                     .loss();
  };
  LinearTotals totals{};
  if (!data.X.offsets) {
    totals.loss = LinearEpoch<DenseWeights>(data, state, options, parallel).loss();
  } else {
    totals.loss = data.outputs == 1 ? run(0.0f) : run(Quad{});
  }
  if (options.l2 > 0 || options.l1 > 0)
    std::tie(totals.squares, totals.magnitudes) = weight_norms(data, state.weights.data, parallel);
  return totals;
}

}  // namespace shallownet::SN_ISA
