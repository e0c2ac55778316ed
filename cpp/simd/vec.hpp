// The vector of floats: as wide as a register of the instruction set being compiled.
#pragma once

namespace shallownet::SN_ISA {

inline constexpr size_t kLanes = SN_VECTOR_BYTES / sizeof(float);

using Vec = float __attribute__((vector_size(SN_VECTOR_BYTES)));
using IntVec = std::int32_t __attribute__((vector_size(SN_VECTOR_BYTES)));
using Quad = float __attribute__((vector_size(16)));

// Accesses through this type may be unaligned. Unlike memcpy, they are known to touch only
// floats, so the compiler need not reload pointers and sizes after each store.
typedef float UnalignedVec __attribute__((vector_size(SN_VECTOR_BYTES), aligned(4)));

SN_INLINE Vec load(const float* from) { return *reinterpret_cast<const UnalignedVec*>(from); }
SN_INLINE void store(float* to, Vec value) { *reinterpret_cast<UnalignedVec*>(to) = value; }

// A load for a value that is used several times. Left alone, GCC reloads it for each use.
SN_INLINE Vec load_once(const float* from) {
  Vec value = load(from);
#if defined(__x86_64__) && !defined(SHALLOWNET_EMULATE_AVX512)
  asm("" : "+v"(value));
#endif
  return value;
}

SN_INLINE void add_to(float* to, Vec value) { store(to, load(to) + value); }
SN_INLINE Vec splat(float value) { return value - Vec{}; }
SN_INLINE Vec max(Vec a, Vec b) { return a > b ? a : b; }
SN_INLINE Vec min(Vec a, Vec b) { return a < b ? a : b; }
SN_INLINE Vec abs(Vec value) { return (Vec)((IntVec)value & 0x7fffffff); }

SN_INLINE IntVec lane_indices() {
  IntVec lanes{};
  SN_UNROLL
  for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<std::int32_t>(lane);
  return lanes;
}

// A mask of the lanes below `count`, which is under 2^31.
SN_INLINE IntVec first_lanes(size_t count) {
  return lane_indices() < static_cast<std::int32_t>(count);
}

// Bit i is set if lane i is in the mask.
SN_INLINE uint32_t lane_bits(IntVec mask) {
  IntVec bits{};
  SN_UNROLL
  for (size_t lane = 0; lane < kLanes; ++lane) bits[lane] = 1 << lane;
  bits &= mask;
  std::int32_t all = 0;
  SN_UNROLL
  for (size_t lane = 0; lane < kLanes; ++lane) all |= bits[lane];
  return static_cast<uint32_t>(all);
}

// Zero in the lanes outside the mask.
SN_INLINE Vec where(IntVec mask, Vec value) { return (Vec)((IntVec)value & mask); }

SN_INLINE Vec zero_if_nan(Vec value) { return where(value == value, value); }

namespace detail {

// Lane `lane` of the result of alternate_lanes, as an index into a and b laid end to end.
constexpr int alternate_source(size_t lane, size_t first) {
  return static_cast<int>(lane / 4 * 4 + lane % 2 * 2 + first + lane % 4 / 2 * kLanes);
}

// Within each group of four lanes: {a[First], a[First + 2], b[First], b[First + 2]}.
template <size_t First, size_t... Lane>
SN_INLINE Vec alternate_lanes(Vec a, Vec b, std::index_sequence<Lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, alternate_source(Lane, First)...);
#else
  return __builtin_shuffle(a, b, IntVec{alternate_source(Lane, First)...});
#endif
}

SN_INLINE Vec add_neighbours(Vec a, Vec b) {
  constexpr auto lanes = std::make_index_sequence<kLanes>{};
  return alternate_lanes<0>(a, b, lanes) + alternate_lanes<1>(a, b, lanes);
}

}  // namespace detail

// The sums of the lanes of four vectors, for little more than the price of one.
SN_INLINE Quad sum_each(Vec a, Vec b, Vec c, Vec d) {
  const Vec groups =
      detail::add_neighbours(detail::add_neighbours(a, b), detail::add_neighbours(c, d));
  Quad parts[kLanes / 4];
  std::memcpy(parts, &groups, sizeof groups);
  SN_UNROLL
  for (size_t part = 1; part < kLanes / 4; ++part) parts[0] += parts[part];
  return parts[0];
}

SN_INLINE float sum(Vec value) { return sum_each(value, value, value, value)[0]; }

SN_INLINE float least(Vec value) {
  const auto lower = [](Quad a, Quad b) { return a < b ? a : b; };
  Quad parts[kLanes / 4];
  std::memcpy(parts, &value, sizeof value);
  SN_UNROLL
  for (size_t part = 1; part < kLanes / 4; ++part) parts[0] = lower(parts[0], parts[part]);
  const Quad four = parts[0], two = lower(four, Quad{four[2], four[3], four[2], four[3]});
  return lower(two, Quad{two[1], two[1], two[1], two[1]})[0];
}

// The width is a multiple of kLanes. Four sums run side by side, to hide the additions' latency.
SN_INLINE float padded_dot(const float* x, const float* y, size_t width) {
  Vec sums[4] = {};
  size_t at = 0;
  for (; at + 4 * kLanes <= width; at += 4 * kLanes) {
    SN_UNROLL
    for (size_t k = 0; k < 4; ++k) sums[k] += load(x + at + k * kLanes) * load(y + at + k * kLanes);
  }
  for (; at < width; at += kLanes) sums[0] += load(x + at) * load(y + at);
  return sum(sums[0] + sums[1] + (sums[2] + sums[3]));
}

// Of any length and alignment.
SN_INLINE float dot(const float* x, const float* y, size_t size) {
  size_t at = size / kLanes * kLanes;
  float total = padded_dot(x, y, at);
  for (; at < size; ++at) total += x[at] * y[at];
  return total;
}

}  // namespace shallownet::SN_ISA
