#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "domain/inventory.h"
#include "engine/outcome.h"
#include "repair/quarantine/quarantine.h"
#include "stores/store.h"

namespace blobcheck::repair {

// A blob whose right bytes are wanted, and what is known that may lead to them.
struct WantedBlob {
  const Inventory& store;
  const stores::OwnerRules& rules;
  const std::vector<QuarantinedFile>& quarantined;  // All of the store's, oldest first.
  const Blob& blob;
  const engine::Outcome& judged;  // What the check saw under the blob's name.
  std::optional<StorePath> found_at;
  // What its header says. That may be what is damaged, so it only suggests what to try.
  std::optional<std::int64_t> likely_size;

  [[nodiscard]] Path path() const { return store.path_to(blob.path); }
  // The right size, if it is known.
  [[nodiscard]] std::optional<std::uint64_t> size() const;
};

}  // namespace blobcheck::repair
