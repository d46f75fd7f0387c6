#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "platform/windows/calls.h"

// A Path is spelled as users write it: `C:\a` or `\\server\share\a`. The system gets the form with
// a prefix, which has no limit of 260 letters.
namespace blobcheck::platform {

// Absolute, and beginning with `\\?\`.
std::wstring long_spelling(const Path& path);
// From the system's `\\?\` or `\??\`. A volume with no drive letter keeps the former.
Path usual_spelling(std::wstring_view text);

// Of an absolute path: `C:\` or `\\server\share\`. Boost takes the share for a directory.
Path root_of(const Path& path);

// What Windows compares when it ignores letter case.
std::wstring folded(std::wstring text);

// Where an open file is now, with symlinks resolved. Nothing on a drive that cannot find out.
std::optional<Path> final_path_of(const File& file);
// The same, with each name as its directory lists it.
std::optional<Path> true_path_of(const File& file);

}  // namespace blobcheck::platform
