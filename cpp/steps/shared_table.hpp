#pragma once

#include "simd/tile.hpp"

namespace shallownet::SN_ISA {

// One thread's access to a table that all threads train without locks (Hogwild).
//
// Hot rows would bounce between the cores' caches. So the thread trains its own copy of each, and
// after some uses merges it: it adds its change to the shared row, and takes the other threads'
// changes in return.
class SharedTable {
 public:
  SharedTable(Table table, HotRows hot)
      : table_(table),
        hot_rows_(std::min(hot.count, table.rows)),
        share_(hot.share),
        copies_(hot_rows_ * table.stride),
        last_merged_(hot_rows_ * table.stride),
        unmerged_uses_(hot_rows_ + 1) {
    std::copy_n(table.data, hot_rows_ * table.stride, copies_.data());
    std::copy_n(copies_.data(), hot_rows_ * table.stride, last_merged_.data());
  }

  ~SharedTable() {
    for (size_t id = 0; id < hot_rows_; ++id) merge(id);
  }

  // Writes the rows' addresses to `addresses`.
  SN_INLINE Rows rows(std::span<const uint32_t> ids, float** addresses) const {
    float* const bases[] = {table_.data, copies_.data()};
    for (size_t i = 0; i < ids.size(); ++i) {
      addresses[i] = bases[ids[i] < hot_rows_] + ids[i] * table_.stride;
    }
    return {addresses, ids.size()};
  }

  // Starts to fetch a row that will soon be used `uses` times.
  SN_INLINE void expect(uint32_t id, size_t uses) {
    float* address;
    prefetch(rows({&id, 1}, &address).row[0]);
    // Whether a row is hot is a coin flip to the branch predictor, so cold rows add 0 to a spare
    // counter.
    size_t& unmerged = unmerged_uses_[std::min<size_t>(id, hot_rows_)];
    unmerged += uses * (id < hot_rows_);
    if (unmerged < kUsesPerMerge) [[likely]]
      return;
    // This merge waits for the next, while its rows are fetched.
    unmerged = 0;
    if (due_ < hot_rows_) merge(due_);
    due_ = id;
    prefetch(table_.row(id));
    prefetch(last_merged_.data() + id * table_.stride);
  }

 private:
  static constexpr size_t kUsesPerMerge = 64;

  // For writing, so that a line in another core's cache makes the trip only once.
  SN_INLINE void prefetch(const float* row) const {
    for (size_t at = 0; at < table_.stride; at += kCacheLineFloats) __builtin_prefetch(row + at, 1);
  }

  void merge(size_t id) {
    float* const shared = table_.row(id);
    float* const copy = copies_.data() + id * table_.stride;
    float* const last = last_merged_.data() + id * table_.stride;
    for (size_t at = 0; at < table_.stride; at += kLanes) {
      const Vec merged = load(shared + at) + share_ * (load(copy + at) - load(last + at));
      store(shared + at, merged);
      store(copy + at, merged);
      store(last + at, merged);
    }
  }

  Table table_;
  size_t hot_rows_;
  float share_;
  AlignedFloats copies_;
  AlignedFloats last_merged_;
  std::vector<size_t> unmerged_uses_;
  size_t due_ = hot_rows_;
};

}  // namespace shallownet::SN_ISA
