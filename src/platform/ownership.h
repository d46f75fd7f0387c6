#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/directory.h"
#include "platform/file.h"

// Whose files are whose, put as the questions that the rest of the program has.
namespace blobcheck::platform {

// Whether permissions do not bind this process, as for root.
bool is_administrator();

// Gives a new file the owner and permissions of the one that it replaces, if that was one that a
// server could use, or else those that suit its directory.
void inherit_access(const File& file, const FileInfo& directory,
                    const std::optional<FileInfo>& replaced);

// Takes from a copy the rights of those who cannot get at its original.
void keep_as_private_as(const File& copy, const File& original);

// The same by the modes of the original and of these directories alone, as `cp -r` does. On Windows
// a copy inherits its access.
void keep_private_like_cp(const File& copy, const FileInfo& original,
                          const std::vector<FileInfo>& directories);
// Lets those run the copy who may read it, and may run the original.
void keep_executable(const File& copy, const FileInfo& original);

// Takes from a file that comes to lie in `destination` the rights of those who could not enter
// `origin`, or a directory on the way to it. False if it could not.
bool keep_private_outside(const File& file, const Path& origin, const Path& destination);
// The same for an entry of `origin`, which is opened only if it needs a change.
bool keep_private_outside(const Directory& origin, const std::string& name,
                          const Path& destination);

// False if an administrator's copy of the file in that directory would show its owner what they may
// not read.
bool may_copy_into(const FileInfo& directory, const FileInfo& file);

// False if an administrator would change `directory` on the word of another ordinary user, who owns
// `author`.
bool may_change_on_word_of(const FileInfo& author, const FileInfo& directory);

// Whether an ordinary user other than this one can change the file, or put another under its path.
bool others_can_replace(const Path& path);

// The words that run a command as whoever owns the nearest thing to `path` that can be seen.
std::vector<std::string> command_prefix_as_owner_of(const Path& path);

}  // namespace blobcheck::platform
