#pragma once

#include <string>
#include <vector>

#include "base/path.h"
#include "operations/runtime.h"

namespace blobcheck::cli {

struct ReportFile {
  Path path;
  std::string bytes;
  // In one of these, or through a symlink in one, it replaces only an empty file or an earlier
  // report.
  std::vector<Path> stores;
};

// Puts the report in place, atomically. Throws Failure.
void publish_report(const ReportFile& file);

// The same, but it also fails after a few seconds if the file system hangs.
void publish_report_in_time(ReportFile file, const operations::Runtime& runtime);

}  // namespace blobcheck::cli
