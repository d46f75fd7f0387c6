#pragma once

#include <optional>
#include <string>

#include "domain/inventory.h"
#include "domain/seal.h"
#include "engine/engine.h"
#include "stores/files/sealing.h"
#include "verify/examination.h"

namespace blobcheck::operations {

using stores::files::SealCandidate;

// What is known of a file before it is hashed.
struct Screening {
  std::string fault;
  std::optional<verify::Examination> seen;
  bool is_forbidden = false;  // Root may not show its digest.
};

// Decides whether one file may be sealed as it is.
class SealJudge {
 public:
  SealJudge(const Inventory& inventory, const engine::Context& context, bool is_forced)
      : inventory_(inventory), context_(context), is_forced_(is_forced) {}

  [[nodiscard]] Screening screen(const SealCandidate& candidate) const;

  // Empty if nothing keeps it from being sealed.
  [[nodiscard]] std::string fault_of(const SealCandidate& candidate,
                                     const verify::Examination& seen) const;

  // For a file that has no listed digest, or does not match it.
  [[nodiscard]] SealEntry entry_for(const SealCandidate& candidate, const Screening& screening,
                                    const engine::Outcome& outcome) const;

 private:
  [[nodiscard]] bool is_behind_dangling_symlink(const StorePath& path) const;
  [[nodiscard]] std::string why_not_renewed(bool is_blank) const;

  const Inventory& inventory_;
  const engine::Context& context_;
  bool is_forced_;
};

}  // namespace blobcheck::operations
