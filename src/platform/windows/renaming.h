#pragma once

#include <string>

#include "platform/windows/calls.h"

// Giving and taking the names of a directory's entries. Each uses POSIX's semantics where the file
// system has them, and waits two seconds for a scanner or an indexer to let go of the file.
namespace blobcheck::platform {

enum class IfTaken : std::uint8_t { fail, replace };

Code rename_entry(const File& directory, const std::string& name, const File& to,
                  const std::string& new_name, IfTaken if_taken);
// ERROR_NOT_SUPPORTED also if the file could not be replaced afterwards, but could be moved.
Code link_entry(const File& directory, const std::string& name, const File& to,
                const std::string& new_name);
// A symlink is not a directory, wherever it leads.
Code delete_entry(const File& directory, const std::string& name, bool is_directory);

// An error that `means_in_use`, or success.
Code hold_on_entry(const File& directory, const std::string& name);

}  // namespace blobcheck::platform
