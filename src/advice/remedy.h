#pragma once

#include <cstdint>

#include "advice/advice.h"
#include "repair/damaged_blob.h"

namespace blobcheck::advice {

// What can be done next for one damaged blob, with no model lost that still runs.
enum class Remedy : std::uint8_t {
  repair,
  repair_in_place,
  refetch,  // It is moved aside, and the application downloads it again.
  wait,     // Nothing would bring it back just now, so it is better left where it is.
};

// What an advised repair would do differently from the run that failed.
struct NextRepair {
  bool has_more_rights = false;
  bool reaches_further = false;
  bool has_copy_elsewhere = false;  // In another store of this run.
};

Remedy remedy_for(const repair::DamagedBlob& damaged, const Inventory& store,
                  const Invocation& invocation, NextRepair next);

// Whether the application would download it again only after it was moved to quarantine.
bool blocks_a_download(const Finding& finding, const Blob& blob);

// Nothing unless a repair was tried and failed.
std::optional<RepairFailure> failure_of(const Finding& finding);

}  // namespace blobcheck::advice
