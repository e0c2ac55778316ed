#include "core/dispatch.hpp"

#include <atomic>
#include <stdexcept>

namespace shallownet {

// Constant tables, so that no code of a set runs before the CPU is known to have it.
namespace baseline {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}

namespace {

// The features asked for here are those that simd/target.hpp switches on.
std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> supported{&baseline::kKernels};
#ifdef SHALLOWNET_WIDE_KERNELS
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return supported;
  supported.push_back(&avx2::kKernels);
#ifndef SHALLOWNET_EMULATE_AVX512
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512bw")) {
    return supported;
  }
#endif
  supported.push_back(&avx512::kKernels);
#endif
  return supported;
}

std::atomic<const Kernels*> active{supported_kernels().back()};

}  // namespace

std::vector<std::string> supported_isas() {
  std::vector<std::string> names;
  for (const Kernels* candidate : supported_kernels()) names.emplace_back(candidate->isa);
  return names;
}

void use_isa(const std::string& name) {
  for (const Kernels* candidate : supported_kernels()) {
    if (candidate->isa == name) {
      active = candidate;
      return;
    }
  }
  throw std::invalid_argument("this CPU or build lacks the instruction set " + name);
}

std::string active_isa() { return kernels().isa; }

const Kernels& kernels() { return *active; }

}  // namespace shallownet
