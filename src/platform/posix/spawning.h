#pragma once

#include <spawn.h>

// What posix/child.cpp needs and POSIX lacks. Each system that builds on posix/ defines them.
namespace blobcheck::platform {

// Comes after the other actions and flags. The child then gets descriptors 0 to 2 and no others,
// and no privilege that was granted to this program alone. Returns 0 or an error's code.
int withhold_the_rest(posix_spawn_file_actions_t& actions, posix_spawnattr_t& attributes);

char** environment_entries();

}  // namespace blobcheck::platform
