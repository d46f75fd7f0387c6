#include "platform/cpu_features.h"

#include "platform/windows/calls.h"

namespace blobcheck::platform {

bool has_arm_sha2() {
  return IsProcessorFeaturePresent(PF_ARM_V8_CRYPTO_INSTRUCTIONS_AVAILABLE) != FALSE;
}

}  // namespace blobcheck::platform
