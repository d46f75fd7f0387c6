#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

// What an advised blobcheck command must repeat of this command line, to work from any directory.
namespace blobcheck::cli {

void prepare_for_advice(operations::CheckRequest& request, const RunOptions& run);
std::vector<std::string> options_to_repeat(const repair::RepairOptions& options);

// It looks at no file, since any may hang. So a ".." stays if it follows what may be a link.
Path from_working_directory(const Path& path);

}  // namespace blobcheck::cli
