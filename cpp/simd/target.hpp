// Switches the compiler to the instruction set SN_ISA, between SN_BEGIN_TARGET and SN_END_TARGET.
//
// The linker keeps one copy of each inline function. So code inside the region lives in the
// namespace SN_ISA, and every header that it shares with other sets is included here, before the
// switch. Headers inside the region include only one another. .ci/check_isa.py enforces this.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/alias.hpp"
#include "core/aligned.hpp"
#include "core/hops.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "core/shuffle.hpp"
#include "core/views.hpp"
#include "kernels/kernels.hpp"
#include "text/token.hpp"

#if defined(SN_ISA_AVX512)
#define SN_VECTOR_BYTES 64
#define SN_VECTOR_REGISTERS 32
#ifdef SHALLOWNET_EMULATE_AVX512
#define SN_FEATURES "avx2,fma,prfchw"
#else
#define SN_FEATURES "avx2,fma,prfchw,avx512f,avx512vl,avx512dq,avx512bw"
#endif
#elif defined(SN_ISA_AVX2)
#define SN_VECTOR_BYTES 32
#define SN_VECTOR_REGISTERS 16
#define SN_FEATURES "avx2,fma,prfchw"
#elif defined(__aarch64__)
#define SN_VECTOR_BYTES 16
#define SN_VECTOR_REGISTERS 32
#else
#define SN_VECTOR_BYTES 16
#define SN_VECTOR_REGISTERS 16
#endif

#define SN_QUOTE_TOKENS(...) #__VA_ARGS__
#define SN_QUOTE(...) SN_QUOTE_TOKENS(__VA_ARGS__)
#define SN_PRAGMA(...) _Pragma(SN_QUOTE(__VA_ARGS__))

#if !defined(SN_FEATURES)
#define SN_BEGIN_TARGET
#define SN_END_TARGET
#elif defined(__clang__)
#define SN_BEGIN_TARGET \
  SN_PRAGMA(clang attribute push(__attribute__((target(SN_FEATURES))), apply_to = function))
#define SN_END_TARGET SN_PRAGMA(clang attribute pop)
#else
#define SN_BEGIN_TARGET SN_PRAGMA(GCC push_options) SN_PRAGMA(GCC target(SN_FEATURES))
#define SN_END_TARGET SN_PRAGMA(GCC pop_options)
#endif

#define SN_INLINE inline __attribute__((always_inline))
// For loops of a small constant length over arrays that must stay in registers.
#define SN_UNROLL SN_PRAGMA(GCC unroll 16)
// For a loop whose iterations touch different cells, which the compiler cannot prove.
#ifdef __clang__
#define SN_INDEPENDENT SN_PRAGMA(clang loop vectorize(assume_safety))
#else
#define SN_INDEPENDENT SN_PRAGMA(GCC ivdep)
#endif
