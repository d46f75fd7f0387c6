#pragma once

#include <optional>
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
  bool force = false;  // Seals suspect files too.
  // Names of files in the directory, or if it is unattended, paths below it. None means all.
  std::set<std::string> only;
  origin::Options publishers;
  // Nobody reads a warning or has asked for a line to go. So a file that ends in zeros is refused,
  // and a line is dropped only if its file is sealed under its new name.
  bool is_unattended = false;
};

// After a stop, it still records the files that it has read.
SealReport seal(const Runtime& runtime, const SealRequest& request, const Call& call = {});

// The same on the caller's thread, for a watch. Throws Failure and Stopped.
SealReport seal_here(const SealRequest& request, const engine::Context& context,
                     const std::optional<Path>& state_directory);

// A file that was sealed while it was damaged, and has now been repaired from its publisher, would
// otherwise fail its old line.
void renew_lines_of_repaired_files(verify::CheckResult& checked, engine::Engine& engine);

}  // namespace blobcheck::operations
