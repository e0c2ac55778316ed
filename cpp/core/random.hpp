#pragma once

#include "core/views.hpp"

namespace shallownet {

// SplitMix64 (Steele, Lea and Flood 2014). Any draw can be computed without those before it, so
// a task's random numbers do not depend on which thread runs it, or when.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() { return mix(state_ += kIncrement); }

  // What next() would return after `skipped` other draws.
  uint64_t peek(uint64_t skipped) const { return mix(state_ + (skipped + 1) * kIncrement); }

  // An unrelated generator for each index.
  Random fork(uint64_t index) const { return Random(peek(index)); }

  // Uniform on [0, 1).
  float uniform() { return static_cast<float>(next() >> 40) * 0x1p-24f; }

  // Uniform on 0 .. bound - 1.
  uint32_t below(uint32_t bound) { return static_cast<uint32_t>(((next() >> 32) * bound) >> 32); }

 private:
  static constexpr uint64_t kIncrement = 0x9e3779b97f4a7c15;

  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  uint64_t state_;
};

}  // namespace shallownet
