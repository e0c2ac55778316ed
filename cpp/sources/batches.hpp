#pragma once

#include "steps/adam.hpp"

namespace shallownet::SN_ISA {

// An epoch's rows in a random order, in batches whose sizes differ by one at most. Each thread
// draws the same ones.
class Batches {
 public:
  Batches(size_t rows, const Schedule& schedule)
      : schedule_(schedule),
        rows_(rows),
        count_(ceil_div(rows, schedule.batch_size)),
        shuffle_(rows, schedule.seed) {
    while (drawn_ < schedule.first_batch) next();
  }

  // False after the last.
  bool next() {
    if (drawn_ == schedule_.end_batch) return false;
    const size_t size = rows_ / count_ + (drawn_++ < rows_ % count_);
    for (picked_.clear(); picked_.size() < size; ++position_) {
      if (const size_t row = shuffle_[position_]; row < rows_) picked_.push_back(row);
    }
    return true;
  }

  // Runs body(worker, batches) on each thread.
  template <class Body>
  static void run(size_t rows, const Schedule& schedule, const Parallel& parallel, Body body) {
    const double count = static_cast<double>(ceil_div(rows, schedule.batch_size));
    const size_t rounds = schedule.end_batch - schedule.first_batch;
    Parallel within_epoch = parallel;
    if (parallel.poll) {
      within_epoch.poll = [&](double done) {
        parallel.poll((schedule.first_batch + done * rounds) / count);
      };
    }
    run_team(within_epoch, rounds, [&](Worker& worker) { body(worker, Batches(rows, schedule)); });
  }

  std::span<const size_t> rows() const { return picked_; }
  Random random() const { return Random(~schedule_.seed).fork(drawn_); }

  double rate() const {
    const double done = (static_cast<double>(drawn_) - 0.5) / static_cast<double>(count_);
    return schedule_.first_rate + done * (schedule_.last_rate - schedule_.first_rate);
  }

  Adam adam(const Network& network) const {
    const size_t taken = drawn_ - 1 - schedule_.first_batch;
    return {network.moments, rate(), schedule_.steps + taken, schedule_.recent_steps + taken};
  }

 private:
  Schedule schedule_;
  size_t rows_;
  size_t count_;
  Shuffle shuffle_;
  size_t position_ = 0;
  size_t drawn_ = 0;
  std::vector<size_t> picked_;
};

}  // namespace shallownet::SN_ISA
