// The layers step between a user's row and the user's observed ratings.
#pragma once

#include "sources/batches.hpp"
#include "steps/layer_update.hpp"
#include "steps/updates.hpp"

namespace shallownet::SN_ISA {

namespace detail {

// Scores a user's ratings of some items, and moves those items.
class ObservedOutputs {
 public:
  ObservedOutputs(const DeepFactors& job, bool frozen)
      : job_(job), frozen_(frozen), change_(job.items.stride) {}

  // Adds the mistakes' pull on the hidden vector to `pull`, and returns their sum.
  float run(size_t user, float* hidden, uint32_t first_item, uint32_t end_item, float rate,
            float* pull) {
    const SparseRows& ratings = job_.ratings;
    const uint32_t* const columns = ratings.columns.data();
    const auto find = [&](uint32_t item) {
      return static_cast<size_t>(std::lower_bound(columns + ratings.offsets[user],
                                                  columns + ratings.offsets[user + 1], item) -
                                 columns);
    };
    const size_t width = job_.items.stride, end = find(end_item);
    float mistakes = 0;
    for (size_t at = find(first_item); at < end; at += kGroup) {
      const size_t count = std::min(kGroup, end - at);
      for (size_t next = at + kGroup; next < std::min(end, at + 2 * kGroup); ++next) {
        for (size_t j = 0; j < width; j += kCacheLineFloats)
          __builtin_prefetch(job_.items.row(columns[next]) + j, 1);
      }
      float *rows[kGroup], e[kGroup], keep[kGroup], squares = 0;
      for (size_t k = 0; k < count; ++k) rows[k] = job_.items.row(columns[at + k]);
      dot_products({&hidden, 1}, {rows, count}, width, e);
      for (size_t k = 0; k < count; ++k) {
        float& bias = job_.item_biases[columns[at + k]];
        const float mistake = ratings.values[at + k] - (e[k] + job_.user_biases[user] + bias);
        squares += mistake * mistake;
        mistakes += mistake;
        e[k] = rate * mistake;
        keep[k] = std::max(1 - rate * job_.item_l2[columns[at + k]], 0.0f);
        if (!frozen_) bias = keep[k] * bias + e[k];
      }
      loss += 0.5 * squares;
      const float shrink = job_.user_l2[user] * static_cast<float>(count);
      backpropagate<true>({&hidden, 1}, {rows, count}, e, width, change_.data(),
                          PenalizedUpdate::Move{keep, frozen_});
      for (size_t j = 0; j < width; j += kLanes)
        add_to(pull + j, load(change_.data() + j) * (1 / rate) - shrink * load(hidden + j));
    }
    return mistakes;
  }

  double loss = 0;

 private:
  static constexpr size_t kGroup = 16;

  const DeepFactors& job_;
  bool frozen_;
  AlignedFloats change_;
};

// row += step * pull / ratings / (1 + l2), but never by more than `step` in length.
inline void move_user(const DeepFactors& job, size_t user, float* pull, float bias_pull,
                      float step) {
  const size_t ratings = job.ratings.offsets[user + 1] - job.ratings.offsets[user];
  if (ratings == 0) return;
  const float share = 1 / static_cast<float>(ratings), l2 = job.user_l2[user];
  float* const row = job.users.row(user);
  for (size_t j = 0; j < job.users.stride; j += kLanes)
    store(pull + j, share / (1 + l2) * load(pull + j));
  const float length = std::sqrt(padded_dot(pull, pull, job.users.stride));
  for (size_t j = 0; j < job.users.stride; j += kLanes)
    add_to(row + j, step / std::max(length, 1.0f) * load(pull + j));
  float& bias = job.user_biases[user];
  bias += std::min(step, 1.0f) * (share * bias_pull - l2 * bias) / (1 + l2);
}

}  // namespace detail

// Objective, with h = network(the user's row): the sum over the observed ratings r of
//     (r - h . v - user's bias - item's bias)^2 / 2
//         + user_l2 (|h|^2 + bias^2) / 2 + item_l2 (|v|^2 + bias^2) / 2
// An item takes a plain gradient step for each rating, a user one step for all, and the network one
// of Adam for a batch of users. Each thread has its own items. Returns the summed squared loss.
inline double train_deep_factors(const Network& network, const DeepFactors& job,
                                 const Schedule& schedule, const Parallel& parallel) {
  const size_t users = job.users.rows, batch = schedule.batch_size, last = network.layers.size();
  const size_t groups = job.item_groups.size() - 1, width = job.items.stride;
  const Levels levels(network.layers, batch, true);
  const Grid &inputs = levels.examples[0], &hidden = levels.examples[last];
  const Grid user_pulls(batch, job.users.columns);
  // For each group of items, the pull on each hidden vector, and after it that on the bias.
  std::vector<Grid> pulls;
  for (size_t group = 0; group < groups; ++group) pulls.emplace_back(batch, width + 1);

  std::vector<double> losses(parallel.threads);
  Batches::run(users, schedule, parallel, [&](Worker& worker, Batches batches) {
    LayerStep step(network.layers, levels, worker, true);
    LayerUpdate update(network, levels, step);
    detail::ObservedOutputs outputs(job, network.frozen);
    while (batches.next()) {
      const auto rows = batches.rows();
      const float rate = std::max(static_cast<float>(batches.rate()), 1e-20f);
      step.start(rows.size(), 0);
      step.share(rows.size(), [&](size_t first, size_t count) {
        for (size_t i = first; i < first + count; ++i)
          std::copy_n(job.users.row(rows[i]), job.users.stride, inputs.row(i));
        step.by_unit(inputs, first, count, job.users.columns, levels.values[0]);
      });
      const auto gather = [&](size_t first, size_t count) {
        step.by_example(levels.values[last], first, count, hidden);
      };
      if (!(step.meet() && step.forward(gather))) return;
      update.damp_inputs();

      for (size_t group = worker.index(); group < groups; group += worker.team_size()) {
        for (size_t i = 0; i < rows.size() && !worker.cancelled(); ++i) {
          float* const pull = pulls[group].row(i);
          std::fill_n(pull, width, 0.0f);
          pull[width] = outputs.run(rows[i], hidden.row(i), job.item_groups[group],
                                    job.item_groups[group + 1], rate, pull);
        }
      }
      if (!step.meet()) return;

      step.share(job.items.columns, [&](size_t first, size_t count) {
        for (size_t group = 1; group < groups; ++group) {
          for (size_t i = 0; i < rows.size(); ++i) {
            for (size_t j = first; j < first + count; j += kLanes)
              add_to(pulls[0].row(i) + j, load(pulls[group].row(i) + j));
          }
        }
        const Grid& mistakes = levels.mistakes[last];
        transpose({pulls[0].row(0) + first, rows.size(), count, pulls[0].stride},
                  mistakes.row(first), mistakes.stride);
        step.take_back(last, first, count);
      });
      if (!(step.meet() && step.backward(0))) return;

      if (!network.frozen) update.move(batches.adam(network));
      step.share(rows.size(), [&](size_t first, size_t count) {
        const Grid& mistakes = levels.mistakes[0];
        transpose({mistakes.row(0) + first, job.users.columns, count, mistakes.stride},
                  user_pulls.row(first), user_pulls.stride);
        for (size_t i = first; i < first + count; ++i) {
          float bias_pull = 0;
          for (const Grid& pull : pulls) bias_pull += pull.row(i)[width];
          detail::move_user(job, rows[i], user_pulls.row(i), bias_pull, rate * job.user_pace);
        }
      });
      if (!step.meet()) return;
      worker.count_round();
    }
    losses[worker.index()] = outputs.loss;
  });
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

}  // namespace shallownet::SN_ISA
