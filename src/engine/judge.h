#pragma once

#include "engine/chunk_reader.h"
#include "engine/job.h"

namespace blobcheck::engine {

void mark_absent(Outcome& outcome, const Path& path);
void mark_unreadable(Outcome& outcome, const Path& path, const SystemError& error);

// Whether the first read went to the end and did not give the digest.
bool needs_confirming(const Job& job);

// Sets the outcome of a job whose streams have all ended, after a second read if that is needed.
// Saves the checkpoints of a blob that proved intact.
void judge(Job& job, ReadPass& pass);

}  // namespace blobcheck::engine
