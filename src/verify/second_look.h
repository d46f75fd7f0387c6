#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "verify/assessment.h"

// A store is read while its application pulls and removes models. A manifest may be caught half
// written, or read just before it and its blobs are deleted. So a missing blob or a bad manifest is
// reported only if a second listing shows it again, from a manifest that did not change meanwhile.
namespace blobcheck::verify {

// A file of metadata, and the kind of finding that rests on what it said.
using FindingKey = std::pair<StorePath, FindingKind>;
using FindingKeys = std::set<FindingKey>;

FindingKeys needing_second_look(const std::vector<Finding>& findings, const Inventory& inventory,
                                const Outcomes& outcomes);

// Made just before the second listing: how the files behind some findings stood then.
class SecondLook {
 public:
  SecondLook(Path root, const FindingKeys& keys);

  // Applications truncate a manifest and then write it, so a new, empty one may yet be filled.
  [[nodiscard]] bool may_be_half_written() const;
  // Those whose files are still as they were.
  [[nodiscard]] FindingKeys unchanged() const;

 private:
  // Of the directory entry, and of the file that it leads to.
  using Identities = std::pair<std::optional<FileIdentity>, std::optional<FileIdentity>>;

  [[nodiscard]] Identities examine(const StorePath& path) const;

  Path root_;
  std::map<FindingKey, Identities> before_;
};

enum class Unconfirmed : std::uint8_t { store_kept_changing, out_of_time };

// As `assess`, but a finding that needs a second look and is not confirmed is only unverified.
StoreReport assess_confirmed_only(const Inventory& inventory, Outcomes& outcomes,
                                  const FindingKeys& confirmed, Unconfirmed why,
                                  bool has_matching_name);

}  // namespace blobcheck::verify
