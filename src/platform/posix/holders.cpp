#include "platform/holders.h"

namespace blobcheck::platform {

void require_not_held(const Path& /*path*/) {}

}  // namespace blobcheck::platform
