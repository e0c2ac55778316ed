// A vector of random numbers at a time. Each is a hash of a key and of its cell's index, so it does
// not depend on the vector's width or on which thread asks.
#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

class Noise {
 public:
  explicit Noise(uint64_t key) : key_(key) {}

  // For the cells first .. first + kLanes - 1. Uniform on [0, 1).
  SN_INLINE Vec uniform(size_t first) const { return to_floats(bits(first) >> 8) * 0x1p-24f; }

  // Nearly normal, as the sum of four bytes, with mean 0 and variance 1.
  SN_INLINE Vec normal(size_t first) const {
    const Bits all = bits(first), pairs = (all & 0xff00ff) + (all >> 8 & 0xff00ff);
    return (to_floats((pairs & 0xffff) + (pairs >> 16)) - 510) * (1 / 147.80054f);
  }

 private:
  using Bits = uint32_t __attribute__((vector_size(SN_VECTOR_BYTES)));

  static SN_INLINE Vec to_floats(Bits bits) { return __builtin_convertvector((IntVec)bits, Vec); }

  // MurmurHash3's finalizer, with half of the key added before each multiplication.
  SN_INLINE Bits bits(size_t first) const {
    Bits x = (Bits)lane_indices() + static_cast<uint32_t>(first + key_);
    x = (x ^ x >> 16) * 0x85ebca6bu + static_cast<uint32_t>(key_ >> 32);
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return x ^ x >> 16;
  }

  uint64_t key_;
};

}  // namespace shallownet::SN_ISA
