#pragma once

#include <set>
#include <string>
#include "domain/seal.h"
#include "operations/check.h"
#include "verify/check.h"

namespace blobcheck::operations {

struct SealRequest {
  Path directory;
  bool update = false;  // Renews the lines of changed files, and drops those of absent ones.
  ReadOptions reading;
  bool force = false;          // Seals suspect files too.
  std::set<std::string> only;  // Names of files in the directory. None means all, at any depth.
  origin::Options publishers;
};

// After a stop, it still records the files that it has read.
SealReport seal(const Runtime& runtime, const SealRequest& request, const Call& call = {});

// A file that was sealed while it was damaged, and has now been repaired from its publisher, would
// otherwise fail its old line.
void renew_lines_of_repaired_files(verify::CheckResult& checked, engine::Engine& engine);

}  // namespace blobcheck::operations
