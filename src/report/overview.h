#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/report.h"

namespace blobcheck::report {

// A report's stores, added up.
struct Overview {
  explicit Overview(const Report& report);

  BlobCounts blobs;
  std::uint64_t bytes_read = 0;
  std::vector<std::string> damaged_models;  // Sorted, each name once.
  bool many_hosts = false;
};

// One clause for the whole report: "2 of 40 stores are damaged". Not escaped yet.
std::string report_headline(const Report& report);

}  // namespace blobcheck::report
