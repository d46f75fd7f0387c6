#include "platform/cpu_features.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace blobcheck::platform {

bool has_arm_sha2() {
#if defined(__aarch64__) && defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_SHA2) != 0;
#elif defined(__aarch64__) && defined(__APPLE__)
  return true;  // All Apple silicon has it.
#else
  return false;
#endif
}

}  // namespace blobcheck::platform
