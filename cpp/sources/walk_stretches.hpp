#pragma once

#include "sources/corpus.hpp"

namespace shallownet::SN_ISA {

// Makes each task's random walks when they are needed, and subsamples them. A walk is a sentence.
class WalkStretches {
 public:
  static size_t count(const Walks& walks) { return ceil_div(walks.count(), walks_per_task(walks)); }

  explicit WalkStretches(const WindowOptions& options) : options_(options) {}

  void read(size_t task, Stretch& stretch) {
    const Walks& walks = *options_.walks;
    const size_t first = task * walks_per_task(walks);
    const size_t count = std::min(walks_per_task(walks), walks.count() - first);
    nodes_.resize(count * walks.length);
    generate_walks(walks, options_.seed, first, count, nodes_.data());
    Random subsampling = Random(~options_.seed - 1).fork(task);
    stretch.tokens.resize(nodes_.size() + 1);
    Token* last = stretch.tokens.data();
    for (size_t walk = 0; walk < count; ++walk) {
      Token* const start = last;
      for (const uint32_t node : std::span(nodes_).subspan(walk * walks.length, walks.length)) {
        if (node == kNoNode) break;
        *last = options_.words[node].row;
        last += (subsampling.next() >> 33) < options_.words[node].keep;
      }
      *start |= kStartsSentence;
    }
    *last = kStartsSentence;
    stretch.first_centre = 0;
    stretch.end_centre = static_cast<size_t>(last - stretch.tokens.data());
  }

 private:
  static size_t walks_per_task(const Walks& walks) { return ceil_div(1280, walks.length); }

  const WindowOptions& options_;
  std::vector<uint32_t> nodes_;
};

}  // namespace shallownet::SN_ISA
