#pragma once

#include "base/store_path.h"
#include "stores/files/directory_contents.h"

// People give `hf download` a directory that has other models too, such as ComfyUI's. Those are
// plain files, and what was sealed there must not stop being checked.
namespace blobcheck::stores::huggingface {

// Whether `directory` is a --local-dir and no other store, and no download put a SHA256SUMS there.
bool may_have_sealed_files(const Path& directory, const StopCondition& stop);

// Whether a --local-dir at or below `root` has a download's record of this file.
bool is_downloaded(const Path& root, const StorePath& file);

void leave_out_downloads(const Path& root, files::DirectoryContents& contents);

}  // namespace blobcheck::stores::huggingface
