#pragma once

#include "platform/file.h"

// A folder that its group may write to is shared, and so is what blobcheck makes in it, whatever
// the umask. Else the first member to repair a store would lock the others out.
namespace blobcheck::platform {

// By its mode alone. A folder like /tmp, where everyone keeps their own files, is not shared.
bool is_shared(const FileInfo& folder);

// Gives `entry` the group of `folder`, and those who may write to the folder the same rights on it.
// Does nothing unless the folder is shared, and takes no right away.
void share_like(const File& folder, const File& entry);

}  // namespace blobcheck::platform
