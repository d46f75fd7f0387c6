#pragma once

#include "platform/file.h"

// A directory that its group may write to is shared, and so is what blobcheck makes in it, whatever
// the umask. Else the first member to repair a store would lock the others out.
namespace blobcheck::platform {

// By its mode alone. A directory like /tmp, where everyone keeps their own files, is not shared.
bool is_shared(const FileInfo& directory);

// Gives `entry` the group of `directory`, and those who may write to the directory the same rights
// on it. Does nothing unless the directory is shared, and removes no permission.
void share_like(const File& directory, const File& entry);

}  // namespace blobcheck::platform
