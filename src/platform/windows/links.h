#pragma once

#include <optional>
#include <span>

#include "platform/windows/calls.h"

namespace blobcheck::platform {

// What a symbolic link or a junction holds. Nothing for any other reparse data.
std::optional<Path> target_in(std::span<const std::byte> reparse_data);
// The same, of a file that was opened without following it.
std::optional<Path> target_of(const File& link);

// Where the target leads from the directory that holds its symlink.
Path place_of_target(const Path& target, const Path& real_directory);

}  // namespace blobcheck::platform
