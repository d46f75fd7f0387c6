#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "verify/assessment.h"

// A store is read while its owner pulls and removes models. A manifest may be caught half written,
// or read just before it and its blobs are deleted. So a missing blob or a bad manifest is told
// only if a second look at the store shows it again, from a manifest that did not change meanwhile.
namespace blobcheck::verify {

// A file of metadata, and the kind of finding that rests on what it said.
using Doubt = std::pair<StorePath, FindingKind>;
using Doubts = std::set<Doubt>;

Doubts doubts_in(const StoreReport& report, const Inventory& inventory, const Outcomes& outcomes);

// How the files behind some doubts stood at one moment.
class DoubtWatch {
 public:
  DoubtWatch(Path root, const Doubts& doubts);

  // Owners empty a manifest and then write it, so a new, empty one may be about to be filled.
  [[nodiscard]] bool may_be_half_written() const;
  // Those whose files are still as they were.
  [[nodiscard]] Doubts steady() const;

 private:
  struct Identities {
    std::optional<FileIdentity> entry;
    std::optional<FileIdentity> target;
    bool operator==(const Identities&) const = default;
  };

  [[nodiscard]] Identities look_at(const StorePath& path) const;

  Path root_;
  std::map<Doubt, Identities> before_;
};

enum class Unproven : std::uint8_t { store_kept_changing, out_of_time };

// As `assess`, but what rests on a doubt that is not steady is only unverified.
StoreReport assess_without_unproven(const Inventory& inventory, Outcomes& outcomes,
                                    const Doubts& steady, Unproven why);

}  // namespace blobcheck::verify
