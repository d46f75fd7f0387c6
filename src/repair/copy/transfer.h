#pragma once

#include "repair/copy/job.h"
#include "repair/staged_copy.h"

namespace blobcheck::repair {

// What its StagedCopy is named after, in this run and the next.
Digest staging_digest(const FileToCopy& file);
// The blob whose StagedCopy is this file's.
Blob staged_blob(const CopyJob& job, const FileToCopy& file);

// Throws Refusal if its disk has gone, since a write would then fill the disk below the mount.
void require_same_disk(const CopyJob& job);

// Leaves the file's StagedCopy whole, synced and read back, or else as far as it came. The caller
// has the lock. Throws SourceFault, Failure and Stopped.
void stage(CopyJob& job, const FileToCopy& file);

// An interrupted installation leaves hard links, and a copy that has one cannot be resumed.
void clear_half_installed(const CopyJob& job);
// Deletes the staged copies of the model's files.
void clear_staged(const CopyJob& job, const ModelToCopy& model);

}  // namespace blobcheck::repair
