#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/path.h"

// This process: its environment and its clock.
namespace blobcheck::platform {

// Nothing if the variable is unset or empty.
std::optional<std::string> environment(const char* name);
std::optional<Path> home_directory();
// Where this system has a user's programs keep their state. Nothing if the user has no home.
std::optional<Path> user_state_directory();
// Where it has its services keep theirs.
Path system_state_directory();
Path temporary_directory();
std::string host_name();
// How to start this program, if the shell is not likely to find it as "blobcheck".
std::optional<Path> own_path_if_not_on_path(const Path& started_as);

// Reading a cloud placeholder downloads it, so a check could fill the disk. After this, such a read
// fails with ErrorKind::placeholder. It changes the whole process, so only `main` should call it.
void forbid_downloads_of_placeholders();

std::int64_t nanoseconds_since_1970();
// Sixteen hex digits that no other run will choose.
std::string random_name();

}  // namespace blobcheck::platform
