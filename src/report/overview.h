#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "domain/report.h"

namespace blobcheck::report {

// A report's stores, added up.
struct Overview {
  explicit Overview(const Report& report);

  // "ubuntu", or "ubuntu[3fa2c81d09be]" if several machines have that name. Not escaped yet.
  [[nodiscard]] std::string host_label(const std::string& host, const std::string& machine) const;
  // The store's path, after its host's label if there are several machines. Not escaped yet.
  [[nodiscard]] std::string place_of(const StoreReport& store) const;

  BlobCounts blobs;
  std::uint64_t bytes_read = 0;
  std::vector<std::string> damaged_models;  // Sorted, each name once.
  bool many_hosts = false;                  // Or several machines with one name.
  std::set<std::string> shared_host_names;
};

// One clause for the whole report: "2 of 40 stores are damaged". Not escaped yet.
std::string report_headline(const Report& report);

}  // namespace blobcheck::report
