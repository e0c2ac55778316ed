#pragma once

#include <bit>

#include "core/random.hpp"

namespace shallownet {

// A random order that takes no memory and that threads can share out. It permutes the numbers below
// a power of two, and the caller skips those that are too large.
class Shuffle {
 public:
  Shuffle(size_t size, uint64_t seed)
      : mask_(std::bit_ceil(size) - 1), shift_(std::popcount(mask_) / 2 + 1) {
    Random random(seed);
    for (uint64_t& key : keys_) key = random.next();
  }

  size_t positions() const { return mask_ + 1; }

  size_t operator[](size_t position) const {
    for (const uint64_t key : keys_) {
      position = (position * (key | 1) + (key >> 32)) & mask_;
      position ^= position >> shift_;
    }
    return position;
  }

 private:
  size_t mask_;
  int shift_;
  uint64_t keys_[3];
};

}  // namespace shallownet
