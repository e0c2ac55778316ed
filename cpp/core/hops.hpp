#pragma once

#include <numeric>

#include "core/views.hpp"

namespace shallownet {

// An order of 0 .. size - 1 that takes no memory. Its steps of the golden ratio spread evenly, so
// each part of sorted data meets high and low rates alike.
class Hops {
 public:
  Hops(size_t size, uint64_t first)
      : size_(size),
        hop_(static_cast<size_t>(0.6180339887 * static_cast<double>(size))),
        first_(first) {
    while (std::gcd(hop_, size) > 1) ++hop_;
  }

  size_t operator[](size_t position) const {
    return static_cast<size_t>((first_ + static_cast<__uint128_t>(position) * hop_) % size_);
  }

  size_t after(size_t index) const { return index + hop_ - (index + hop_ >= size_ ? size_ : 0); }

 private:
  size_t size_;
  size_t hop_;
  uint64_t first_;
};

}  // namespace shallownet
