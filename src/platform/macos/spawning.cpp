#include "platform/posix/spawning.h"

extern "C" char** environ;

namespace blobcheck::platform {

int withhold_the_rest(posix_spawn_file_actions_t& /*actions*/, posix_spawnattr_t& attributes) {
  short flags = 0;
  posix_spawnattr_getflags(&attributes, &flags);
  return posix_spawnattr_setflags(&attributes,
                                  static_cast<short>(flags | POSIX_SPAWN_CLOEXEC_DEFAULT));
}

char** environment_entries() {
  return environ;
}

}  // namespace blobcheck::platform
