#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "core/views.hpp"

namespace shallownet {

struct Match {
  size_t row;
  float score;
};

// The n best of the matches offered. Of equal scores the earlier row wins; NaN never does.
class TopMatches {
 public:
  explicit TopMatches(size_t n) : n_(n), bar_(n > 0 ? -kInfinity : kInfinity) {}

  // A lower score cannot enter.
  float bar() const { return bar_; }

  void offer(Match match) {
    if (match.score >= bar_) [[unlikely]]
      admit(match);
  }

  // The best of all, best first. `tops` is not empty.
  static std::vector<Match> merge(std::span<const TopMatches> tops) {
    TopMatches all(tops[0].n_);
    for (const TopMatches& top : tops) {
      for (const Match match : top.matches_) all.offer(match);
    }
    return all.take();
  }

  // Best first. Leaves none behind.
  std::vector<Match> take() {
    std::ranges::sort(matches_, Better{});
    return std::move(matches_);
  }

 private:
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  struct Better {
    bool operator()(Match a, Match b) const {
      return a.score != b.score ? a.score > b.score : a.row < b.row;
    }
  };

  // Once there are n matches, they are a heap with the worst in front.
  void admit(Match match) {
    if (matches_.size() < n_) {
      matches_.push_back(match);
      if (matches_.size() < n_) return;
      std::ranges::make_heap(matches_, Better{});
    } else {
      if (n_ == 0 || !Better{}(match, matches_[0])) return;
      std::ranges::pop_heap(matches_, Better{});
      matches_.back() = match;
      std::ranges::push_heap(matches_, Better{});
    }
    bar_ = matches_[0].score;
  }

  size_t n_;
  float bar_;
  std::vector<Match> matches_;
};

}  // namespace shallownet
