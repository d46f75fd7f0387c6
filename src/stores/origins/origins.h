#pragma once

#include <memory>
#include <vector>

#include "base/stop_condition.h"
#include "domain/inventory.h"
#include "domain/provenance.h"

// Where plain files may have come from, by the evidence on the disk. To add a kind of evidence,
// write its file here and list it in origins.cpp.
namespace blobcheck::stores::origins {

struct Lead {
  Provenance where;
  // Only the names of its directories suggest this, so the hub may well not know it.
  bool is_guess = false;
  // Set if the files below this directory, models or not, have the project's paths.
  std::optional<Path> top;
};

// For one thread. It reads each piece of evidence once, and throws only Stopped.
class OriginFinder {
 public:
  OriginFinder(const Inventory& inventory, StopCondition stop);
  ~OriginFinder();

  // Most reliable first. `plain` is null for a file that has no digest.
  std::vector<Lead> leads_for(const StorePath& path, const std::vector<Use>& uses,
                              const PlainFile* plain);

 private:
  struct Evidence;
  std::unique_ptr<Evidence> evidence_;
};

}  // namespace blobcheck::stores::origins
