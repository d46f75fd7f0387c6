#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "domain/inventory.h"

namespace blobcheck::watch {

// What a reader found in some parts of a store, to be merged into the inventory of the whole.
//
// A merge only adds and replaces, so every index into the inventory stays valid. It touches no
// file, and passes over the inventory a few times without copying any of it.
class PartMerge {
 public:
  PartMerge(const std::vector<StorePath>& parts, Inventory& found);

  // False if only a full scan can say what the store is now: something has vanished, or is invalid.
  [[nodiscard]] bool fits(const Inventory& whole) const;
  // Whether the faults, or the files without a digest, differ from those that `whole` has there.
  [[nodiscard]] bool changes_findings_of(const Inventory& whole) const;
  // Returns the index in `whole` of each blob that was found.
  std::vector<std::size_t> apply_to(Inventory& whole) &&;

 private:
  [[nodiscard]] bool covers(std::string_view path) const;
  [[nodiscard]] std::vector<std::size_t> replaced_referrers(const Inventory& whole) const;
  [[nodiscard]] bool involves_no_fault(const Inventory& whole) const;
  void merge_referrers(Inventory& whole);

  std::unordered_set<std::string_view> parts_;
  Inventory& found_;
  std::unordered_map<StorePath, std::size_t> found_blobs_;
};

// The faults and the undigested files, as far as a change in them calls for a review.
std::vector<std::pair<FindingKind, std::string_view>> outline_of_findings(
    const Inventory& inventory);

}  // namespace blobcheck::watch
