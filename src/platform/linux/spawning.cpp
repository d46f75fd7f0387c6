#include "platform/posix/spawning.h"

#include <sys/prctl.h>
#include <unistd.h>

namespace blobcheck::platform {

int withhold_the_rest(posix_spawn_file_actions_t& actions, posix_spawnattr_t& /*attributes*/) {
  // The system service has CAP_SYS_ADMIN in this set, which matters only to what it starts.
  prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0UL, 0UL, 0UL);
#if __GLIBC_PREREQ(2, 34)
  return posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#else
  (void)actions;  // The files that we open ourselves all have O_CLOEXEC.
  return 0;
#endif
}

char** environment_entries() {
  return environ;
}

}  // namespace blobcheck::platform
