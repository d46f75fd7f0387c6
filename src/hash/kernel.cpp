#include "hash/kernel.h"

#include "hash/instruction_sets.h"
#include "platform/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace blobcheck::hash {
namespace {

#if defined(__x86_64__)
struct X86Features {
  bool sha = false;
  bool avx = false;
  bool avx2 = false;
  bool avx512 = false;
};

// Bits of XCR0. An instruction set is usable only if the system saves its registers.
constexpr unsigned kAvxRegisters = 0x06;
constexpr unsigned kAvx512Registers = 0xe6;

unsigned saved_registers() {
  unsigned low = 0;
  unsigned high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

// Not by __builtin_cpu_supports, which the runtime library of Zig, for Intel Macs, lacks.
X86Features x86_features() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  unsigned basic = 0;
  unsigned extended = 0;  // Stays 0 on a CPU without that leaf.
  __get_cpuid(1, &eax, &ebx, &basic, &edx);
  __get_cpuid_count(7, 0, &eax, &extended, &ecx, &edx);
  const unsigned saved = (basic & bit_OSXSAVE) != 0 ? saved_registers() : 0;
  const bool has_avx = (basic & bit_AVX) != 0 && (saved & kAvxRegisters) == kAvxRegisters;
  return {.sha = (extended & bit_SHA) != 0 && (basic & bit_SSE4_1) != 0,
          .avx = has_avx,
          .avx2 = has_avx && (extended & bit_AVX2) != 0,
          .avx512 = has_avx && (extended & bit_AVX512F) != 0 &&
                    (saved & kAvx512Registers) == kAvx512Registers};
}
#endif

std::vector<Kernel> detect_kernels() {
  std::vector<Kernel> kernels;
#if defined(__x86_64__)
  const X86Features cpu = x86_features();
  if (cpu.sha) {
    if (cpu.avx) {
      kernels.push_back({"shani-x2", 2, compress_shani_avx});
    }
    kernels.push_back({"shani-sse-x2", 2, compress_shani_sse});
  }
  if (cpu.avx512) {
    kernels.push_back({"avx512-x16", kAvx512Lanes, compress_avx512, /*must_win_race=*/true});
  }
  if (cpu.avx2) {
    kernels.push_back({"avx2-x8", kAvx2Lanes, compress_avx2});
  }
#elif defined(BLOBCHECK_HAS_ARMSHA_KERNEL)
  if (platform::has_arm_sha2()) {
    kernels.push_back({"armsha-x2", 2, compress_armsha, /*must_win_race=*/true});
  }
#endif
  kernels.push_back({"libcrypto", 1, compress_libcrypto});
  return kernels;
}

}  // namespace

const std::vector<Kernel>& available_kernels() {
  static const std::vector<Kernel> kernels = detect_kernels();
  return kernels;
}

const Kernel* find_kernel(std::string_view name) {
  for (const Kernel& kernel : available_kernels()) {
    const std::string_view instruction_set = kernel.name.substr(0, kernel.name.find('-'));
    if (name == kernel.name || name == instruction_set) {
      return &kernel;
    }
  }
  return nullptr;
}

}  // namespace blobcheck::hash
