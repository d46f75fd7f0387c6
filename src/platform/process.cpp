#include "platform/process.h"

#include <chrono>

namespace blobcheck::platform {

std::int64_t nanoseconds_since_1970() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace blobcheck::platform
