#pragma once

#include <sys/mman.h>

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
    // Huge pages spare the address translations when a large block is used at random.
    constexpr size_t kHugePage = 1 << 21;
    const size_t alignment = size * sizeof(float) >= kHugePage ? kHugePage : kCacheLineBytes;
    const size_t bytes = round_up(size * sizeof(float) + 1, alignment);
    data_.reset(static_cast<float*>(std::aligned_alloc(alignment, bytes)));
    if (!data_) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    if (alignment == kHugePage) madvise(data_.get(), bytes, MADV_HUGEPAGE);
#endif
    std::fill_n(data_.get(), bytes / sizeof(float), 0.0f);
  }

  float* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(float* data) const { std::free(data); }
  };
  std::unique_ptr<float, Free> data_;
};

}  // namespace shallownet
