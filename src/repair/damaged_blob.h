#pragma once

#include <vector>

#include "domain/inventory.h"
#include "domain/report.h"
#include "repair/options.h"
#include "verify/check.h"

namespace blobcheck::repair {

// A blob that was not found intact, and the finding that says so.
struct DamagedBlob {
  Finding* finding = nullptr;
  std::size_t blob = 0;  // An index into Inventory::blobs.
};

std::vector<DamagedBlob> damaged_blobs_in(StoreReport& report, const Inventory& inventory);

// Whether new bytes would end this finding: it is damage, or a disk that fails to read.
bool calls_for_repair(const Finding& finding);

// Adding or removing a hard link moves a file's change time under all its paths. This keeps the
// outcomes of those paths valid, if nothing else about the file has changed.
void note_new_change_time(verify::Observations& known, const platform::FileInfo& file);

// Whether a repair would undo what somebody did on purpose.
bool is_left_to_user(const Blob& blob, const Finding& finding, const RepairOptions& options);

// The same, where only an old copy of a list says that the file is wrong.
bool may_be_an_edit(const Blob& blob, const Finding& finding);

// The blob whose repair repairs this one too, if this one is a symlink to it. Otherwise null.
const Blob* blob_behind_symlink(const Inventory& store, const Blob& blob);

// Throws Refusal, since a copy in its place would leave the damaged file to all its other users.
void require_no_symlink(const Path& path);

}  // namespace blobcheck::repair
