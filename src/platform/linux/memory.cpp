#include <malloc.h>

#include "platform/limits.h"

namespace blobcheck::platform {

void return_free_memory() {
  malloc_trim(0);
}

}  // namespace blobcheck::platform
