#pragma once

#include "domain/inventory.h"
#include "repair/options.h"

namespace blobcheck::repair {

// What a repair must leave as the user made it: edits, moves, deletions and symlinks.

// Whether a repair would undo what somebody did on purpose.
bool is_left_to_user(const Blob& blob, const Finding& finding, const RepairOptions& options);

// The same, where only an old copy of a list says that the file is wrong.
bool may_be_an_edit(const Blob& blob, const Finding& finding);

// The blob whose repair repairs this one too, if this one is a symlink to it. Otherwise null.
const Blob* blob_behind_symlink(const Inventory& store, const Blob& blob);

// Throws Refusal, since a copy in its place would leave the damaged file to all its other users.
void require_no_symlink(const Path& path);

}  // namespace blobcheck::repair
