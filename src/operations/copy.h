#pragma once

#include "domain/copy.h"
#include "operations/check.h"
#include "repair/copy/job.h"

namespace blobcheck::operations {

struct CopyRequest {
  Path source;
  Path destination;
  std::vector<std::string> models;  // As typed. None means all.
  bool replaces = false;
  bool dry_run = false;
  bool ignores_absent = false;
  ReadOptions reading;
};

// Throws BadRequest. After a stop, the next call goes on from there.
CopyReport copy(const Runtime& runtime, const CopyRequest& request, const Call& call = {});

// In copy_digests.cpp. Writes down the digests of files that have arrived, where their names do not
// give them. Throws Failure and Stopped.
void record_digests(repair::CopyJob& job, const std::vector<const FileToCopy*>& files);

}  // namespace blobcheck::operations
