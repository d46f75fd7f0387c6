#pragma once

#include "domain/digest.h"
#include "parity/access.h"
#include "parity/plan.h"

namespace blobcheck::parity {

// Writes every byte of the parity file once. False if the blob could not be read.
[[nodiscard]] bool encode(const Plan& plan, const Digest& digest, const Read& blob,
                          const Write& file, const Threads& threads);

}  // namespace blobcheck::parity
