#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <memory>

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
    // Aligned by hand, because glibc does not reuse the large blocks of aligned_alloc.
    block_.reset(new char[bytes + alignment]);
    data_ = reinterpret_cast<float*>(
        round_up(reinterpret_cast<std::uintptr_t>(block_.get()), alignment));
#ifdef MADV_HUGEPAGE
    if (alignment == kHugePage) madvise(data_, bytes, MADV_HUGEPAGE);
#endif
    std::fill_n(data_, bytes / sizeof(float), 0.0f);
  }

  float* data() const { return data_; }

 private:
  std::unique_ptr<char[]> block_;
  float* data_;
};

}  // namespace shallownet
