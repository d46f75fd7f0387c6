#include "platform/syncing.h"

namespace blobcheck::platform {

// These systems have no call that begins a write and does not wait for it.
void start_writing_back(const File& /*file*/, ByteRange /*range*/) {}

}  // namespace blobcheck::platform
