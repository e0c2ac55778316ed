#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "text/token.hpp"

namespace shallownet {

// Numbers distinct byte strings in the order they are first added. Any number of threads may
// look words up while none adds one.
class Dictionary {
 public:
  static constexpr uint32_t kAbsent = kMaxWords;

  // A short word whole, so that one cache line settles its look-up; a hash of a long one.
  struct Key {
    uint64_t ends;
    uint32_t rest;  // the low byte is the length, or kLong
  };

  static Key key_of(std::string_view word) {
    const size_t size = word.size();
    if (size > kMaxShortBytes) return {std::hash<std::string_view>{}(word), kLong};
    const auto* const bytes = reinterpret_cast<const unsigned char*>(word.data());
    const auto length = static_cast<uint32_t>(size);
    if (size == 0) return {0, 0};
    // Three overlapping reads cover the word: of one byte each if it has under four, else of four
    // bytes. Lengths are too random to branch on, so both are made and the unwanted gives zeros.
    static constexpr unsigned char kZeros[4] = {};
    const bool wide = size >= 4;
    const unsigned char* const sources[] = {kZeros, bytes};
    const unsigned char* const first = sources[wide];
    const size_t last = (size - 4) * wide;
    const uint32_t narrow = (bytes[0] | bytes[size / 2] << 8 | bytes[size - 1] << 16) * !wide;
    // The first byte of the middle read is a repeat, and makes way for the length.
    return {four_bytes(first) | narrow | uint64_t{four_bytes(first + last)} << 32,
            (four_bytes(first + last / 2) & ~0xffu) | length};
  }

  void prefetch(Key key) const { __builtin_prefetch(&slots_[home(key)]); }

  uint32_t find(Key key, std::string_view word) const { return slots_[locate(key, word)].id; }

  // The word's id, which is new if the word is.
  uint32_t add(Key key, std::string_view word);

  size_t size() const { return offsets_.size() - 1; }

  // Word i is bytes()[offsets()[i] .. offsets()[i + 1]).
  const std::string& bytes() const { return bytes_; }
  const std::vector<uint64_t>& offsets() const { return offsets_; }

 private:
  static constexpr size_t kMaxShortBytes = 11;
  static constexpr uint32_t kLong = 0xff;

  struct Slot {
    uint64_t ends = 0;
    uint32_t rest = 0;
    uint32_t id = kAbsent;
  };

  static uint32_t four_bytes(const unsigned char* bytes) {
    return bytes[0] | uint32_t{bytes[1]} << 8 | uint32_t{bytes[2]} << 16 | uint32_t{bytes[3]} << 24;
  }

  std::string_view word_at(uint32_t id) const {
    return {bytes_.data() + offsets_[id], offsets_[id + 1] - offsets_[id]};
  }

  size_t home(Key key) const {
    const auto product =
        static_cast<__uint128_t>(key.ends ^ 0x9e3779b97f4a7c15) * (key.rest ^ 0xbf58476d1ce4e5b9);
    return static_cast<size_t>(product ^ (product >> 64)) & (slots_.size() - 1);
  }

  // The slot that holds the word, or the empty one where it belongs.
  size_t locate(Key key, std::string_view word) const {
    for (size_t at = home(key);; at = (at + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[at];
      if (slot.id == kAbsent) return at;
      if (slot.ends == key.ends && slot.rest == key.rest &&
          (key.rest != kLong || word_at(slot.id) == word)) {
        return at;
      }
    }
  }

  void grow();

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  std::string bytes_;
  std::vector<uint64_t> offsets_{0};
};

}  // namespace shallownet
