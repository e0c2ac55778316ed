#pragma once

namespace shallownet::SN_ISA {

// Negative samples from a noise distribution.
//
// Fetching a random row from memory takes longer than training it. So draws wait in a ring, and
// each is used a few times while its row is in the cache. Its uses lie about a window apart, so
// they meet different inputs, and each example still gets independent draws from the distribution.
class NegativeRing {
 public:
  NegativeRing(std::span<const AliasCell> noise, size_t most_per_example)
      : noise_(noise), ring_(kExamplesPerLap * most_per_example + 1) {}

  void restart(Random random) {
    random_ = random;
    drawn_.clear();
    for (uint32_t& row : ring_) row = draw();
    taken_ = replaced_ = credit_ = 0;
  }

  // Makes `count` draws, writes those that are not unwanted, and returns their end.
  template <class Unwanted, class Sink>
  SN_INLINE uint32_t* take(size_t count, Unwanted unwanted, uint32_t* out, Sink& sink) {
    const size_t size = ring_.size();
    size_t at = taken_;
    for (size_t left = count; left > 0; --left) {
      if (!unwanted(ring_[at])) [[likely]]
        *out++ = ring_[at];
      at = at + 1 == size ? 0 : at + 1;
    }
    taken_ = at;
    // Every kUses-th entry that was taken makes way. The ring is one longer than a multiple of
    // kUses, so each entry's turn comes once in kUses laps.
    for (credit_ += count; credit_ >= kUses; credit_ -= kUses) {
      ring_[replaced_] = draw();
      sink.expect_output(ring_[replaced_], kUses);
      replaced_ += kUses;
      if (replaced_ >= size) replaced_ -= size;
    }
    return out;
  }

 private:
  static constexpr size_t kUses = 8;
  static constexpr size_t kExamplesPerLap = 8;
  static_assert(kExamplesPerLap % kUses == 0);
  static constexpr size_t kDrawsAtOnce = 64;

  // In batches, so that the look-ups in the alias table wait for memory together.
  SN_INLINE uint32_t draw() {
    if (drawn_.empty()) {
      drawn_.resize(kDrawsAtOnce);
      Random random = random_;
      for (size_t i = kDrawsAtOnce; i-- > 0;) drawn_[i] = draw_alias(noise_, random);
      random_ = random;
    }
    const uint32_t row = drawn_.back();
    drawn_.pop_back();
    return row;
  }

  std::span<const AliasCell> noise_;
  Random random_{0};
  std::vector<uint32_t> drawn_;
  std::vector<uint32_t> ring_;
  size_t taken_ = 0;
  size_t replaced_ = 0;
  size_t credit_ = 0;
};

}  // namespace shallownet::SN_ISA
