#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "domain/inventory.h"
#include "engine/outcome.h"
#include "repair/quarantine/quarantine.h"
#include "stores/store.h"

namespace blobcheck::repair {

// A blob whose intact bytes are wanted, and what is known that may lead to them.
struct WantedBlob {
  const Inventory& store;
  const stores::ApplicationRules& rules;
  std::span<const QuarantinedFile> quarantined;  // Those with its digest, oldest first.
  const Blob& blob;
  const engine::Outcome& judged;  // What the check saw under the blob's name.
  std::optional<StorePath> found_at;
  // What its header says. That may be what is damaged, so it only suggests what to try.
  std::optional<std::int64_t> likely_size;
  std::optional<std::uint64_t> assumed_size;  // One of `possible_sizes`.

  [[nodiscard]] Path path() const { return store.path_to(blob.path); }
  // The size that is assumed, if there is one.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return assumed_size; }
  // Manifests may disagree, and all may be wrong. The likeliest is first. Never empty.
  [[nodiscard]] std::vector<std::optional<std::uint64_t>> possible_sizes() const;
};

}  // namespace blobcheck::repair
