#pragma once

#include <cstdint>

#include "domain/finding.h"
#include "domain/report.h"
#include "repair/draft.h"
#include "repair/in_place/overlay.h"
#include "repair/options.h"

namespace blobcheck::repair {

enum class Method : std::uint8_t {
  copy,
  patch,
  patch_if_small,  // A copy after all, if the damage turns out large or the patch is refused.
};

// From what is known before any source is read. `report` is the one that has the finding.
Method method_for(const WantedBlob& wanted, const Finding& finding, const StoreReport& report,
                  const RepairOptions& options);

// Whether it changes at most a quarter of the blob.
bool is_small_patch(const Overlay& overlay);

}  // namespace blobcheck::repair
