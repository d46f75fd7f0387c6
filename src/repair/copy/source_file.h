#pragma once

#include "repair/copy/job.h"
#include "repair/damage_scan.h"

// Reads the source's side of a file. All of it throws SourceFault and Stopped.
namespace blobcheck::repair {

// Finds what shows without reading it through.
platform::FileInfo screen_source(const CopyJob& job, const FileToCopy& file);

// Whether only damage could make it differ from its blob's digest. People edit plain files.
bool digest_stands_for_source(const FileToCopy& file, const CopyTarget& target);

// Gives `sink` all its bytes in order, and the target their SHA-256. It is compared with its
// digest, or else gets the content check. Throws what `sink` throws, too.
void read_source(const CopyJob& job, const FileToCopy& file, CopyTarget& target,
                 const ByteSink& sink = {});

void require_unchanged_source(const CopyJob& job, const FileToCopy& file, const CopyTarget& target);

}  // namespace blobcheck::repair
