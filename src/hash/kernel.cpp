#include "hash/kernel.h"

#include "hash/instruction_sets.h"
#include "platform/cpu_features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace blobcheck::hash {
namespace {

#if defined(__x86_64__)
bool has_sha_extensions() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & bit_SHA) != 0 &&
         __builtin_cpu_supports("sse4.1");
}
#endif

std::vector<Kernel> detect_kernels() {
  std::vector<Kernel> kernels;
#if defined(__x86_64__)
  if (has_sha_extensions()) {
    if (__builtin_cpu_supports("avx")) {
      kernels.push_back({"shani-x2", 2, compress_shani_avx});
    }
    kernels.push_back({"shani-sse-x2", 2, compress_shani_sse});
  }
  if (__builtin_cpu_supports("avx512f")) {
    kernels.push_back({"avx512-x16", kAvx512Lanes, compress_avx512, /*must_win_race=*/true});
  }
  if (__builtin_cpu_supports("avx2")) {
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
