#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include "core/views.hpp"

namespace shallownet {

// Zeroed scratch space in whole cache lines of its own.
class AlignedFloats {
 public:
  explicit AlignedFloats(size_t size) {
    size = round_up(size + 1, kCacheLineFloats);
    data_.reset(static_cast<float*>(std::aligned_alloc(kCacheLineBytes, size * sizeof(float))));
    if (!data_) throw std::bad_alloc();
    std::fill_n(data_.get(), size, 0.0f);
  }

  float* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(float* data) const { std::free(data); }
  };
  std::unique_ptr<float, Free> data_;
};

}  // namespace shallownet
