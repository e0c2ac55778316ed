#pragma once

#include "simd/vec.hpp"

namespace shallownet::SN_ISA {

inline size_t knob(const char* name, size_t otherwise) {
  auto v = getenv(name);
  return v ? atol(v) : otherwise;
}

// One thread's access to a table that all threads train without locks (Hogwild).
//
// Frequent rows, which come first, would bounce between the cores' caches. So the thread trains
// its own copy of each, and after a few uses adds its change to the shared row and takes the
// other threads' changes in return.
class SharedTable {
 public:
  SharedTable(Table table, size_t threads)
      : table_(table),
        hot_rows_(threads > 1 ? std::min(table.rows, knob("HOT", 0)) : 0),
        uses_per_merge_(knob("USES", 16)),
        copies_(hot_rows_ * table.stride),
        last_merged_(hot_rows_ * table.stride),
        uses_left_(hot_rows_ + 1, 0) {}

  ~SharedTable() {
    for (size_t id = 0; id < hot_rows_; ++id) merge(id);
  }

  SN_INLINE float* row(size_t id) const {
    return (id < hot_rows_ ? copies_.data() : table_.data) + id * table_.stride;
  }

  // The row, for one update.
  SN_INLINE float* use(size_t id) {
    const bool hot = id < hot_rows_;
    std::int32_t& uses_left = uses_left_[std::min(id, hot_rows_)];
    uses_left -= hot;
    if (uses_left < 0) [[unlikely]] {
      merge(id);
      uses_left = uses_per_merge_ - 1;
    }
    return row(id);
  }

  SN_INLINE void prefetch(size_t id) const {
    const float* const start = row(id);
    for (size_t at = 0; at < table_.stride; at += kCacheLineFloats) __builtin_prefetch(start + at);
  }

 private:
  void merge(size_t id) {
    float* const shared = table_.row(id);
    float* const copy = row(id);
    float* const last_merged = last_merged_.data() + id * table_.stride;
    for (size_t at = 0; at < table_.stride; at += kLanes) {
      const Vec merged = load(shared + at) + (load(copy + at) - load(last_merged + at));
      store(shared + at, merged);
      store(copy + at, merged);
      store(last_merged + at, merged);
    }
  }

  Table table_;
  size_t hot_rows_;
  std::int32_t uses_per_merge_;
  AlignedFloats copies_;
  AlignedFloats last_merged_;
  std::vector<std::int32_t> uses_left_;  // the last one stands for all cold rows and stays 0
};

}  // namespace shallownet::SN_ISA
