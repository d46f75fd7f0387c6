#pragma once

#include "domain/inventory.h"
#include "platform/file_info.h"

// A user who restores a damaged blob wants it there, so what runs unattended must leave it. The
// mark is an empty file, .blobcheck/restored/<digest>.<inode>.
namespace blobcheck::repair {

// A restore must also work on a full disk, so this never fails.
void mark_as_restored(const Inventory& store, const StorePath& parent, const Digest& digest,
                      const platform::FileInfo& file);
bool was_restored(const Inventory& store, const Blob& blob, const platform::FileInfo& file);
// For a file that leaves its place again, since another may get its inode.
void forget_restore(const Inventory& store, const Blob& blob, const platform::FileInfo& file);

}  // namespace blobcheck::repair
