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
  explicit TopMatches(size_t n) : n_(n) {}

  void offer(Match match) {
    if (!(match.score >= bar_)) [[likely]]
      return;
    matches_.push_back(match);
    if (matches_.size() > 2 * n_) drop_losers();
  }

  // The best of all, best first. `tops` is not empty.
  static std::vector<Match> merge(std::span<const TopMatches> tops) {
    TopMatches all(tops[0].n_);
    for (const TopMatches& top : tops) {
      for (const Match match : top.matches_) all.offer(match);
    }
    std::ranges::sort(all.matches_, Better{});
    all.matches_.resize(std::min(all.n_, all.matches_.size()));
    return std::move(all.matches_);
  }

 private:
  struct Better {
    bool operator()(Match a, Match b) const {
      return a.score != b.score ? a.score > b.score : a.row < b.row;
    }
  };

  void drop_losers() {
    std::ranges::nth_element(matches_, matches_.begin() + static_cast<std::ptrdiff_t>(n_),
                             Better{});
    bar_ = matches_[n_].score;
    matches_.resize(n_);
  }

  size_t n_;
  float bar_ = -std::numeric_limits<float>::infinity();
  std::vector<Match> matches_;
};

}  // namespace shallownet
