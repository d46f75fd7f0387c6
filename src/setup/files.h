#pragma once

#include <string_view>
#include <vector>

#include "base/path.h"

// What setup looks for, writes and deletes. These throw Failure.
namespace blobcheck::setup {

// Atomically, with the old file's mode, and through a symlink, as a manager of dotfiles makes one.
void write_file(const Path& path, std::string_view text);
// A symlink is removed itself. An absent file is no error.
void remove_file(const Path& path);

// By a path that lasts: a package's symlink on the PATH outlives the version that it points to.
Path program_for_service();

// The `models` of each ComfyUI in a usual location. It has no default one, and records none.
std::vector<Path> comfyui_directories();

}  // namespace blobcheck::setup
