#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/parallel.hpp"

namespace shallownet {

// Sorts entries by a key, stably: fills the keys' offsets, and calls place(position, entry) for
// each entry. They come from `units` units in order: list(begin, end, emit) calls emit(key, entry)
// for those of a range.
template <class List, class Place>
void counting_sort(size_t units, size_t entries, std::span<uint64_t> offsets,
                   const Parallel& parallel, List list, Place place) {
  constexpr size_t kEntriesPerSlice = 1 << 16;
  const size_t keys = offsets.size() - 1;
  // Each part has a counter for each key. Together they take no more room than the entries.
  const size_t parts = parallel.threads_for(entries / std::max(keys, kEntriesPerSlice));
  const size_t slice = kEntriesPerSlice * units / std::max<size_t>(entries, 1) + 1;
  std::vector<std::vector<uint64_t>> cursors(parts);
  const auto for_each_entry = [&](auto use) {
    run_workers(parallel, parts, [&](Worker& worker) {
      while (const auto part = worker.next_task()) {
        cursors[*part].resize(keys + kCacheLineFloats);
        uint64_t* const cursor = cursors[*part].data();
        const size_t end = units * (*part + 1) / parts;
        for (size_t at = units * *part / parts; at < end && !worker.cancelled(); at += slice) {
          list(at, std::min(at + slice, end), [&](size_t key, auto entry) {
            if (key >= keys) throw std::out_of_range("a sparse index is out of range");
            use(cursor[key]++, entry);
          });
        }
      }
    });
  };

  for_each_entry([](uint64_t, auto) {});
  uint64_t position = 0;
  for (size_t key = 0; key < keys; ++key) {
    offsets[key] = position;
    for (auto& cursor : cursors) position += std::exchange(cursor[key], position);
  }
  offsets[keys] = position;
  if (position > entries) throw std::out_of_range("the result has too little room");
  for_each_entry(place);
}

}  // namespace shallownet
