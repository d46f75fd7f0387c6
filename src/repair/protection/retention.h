#pragma once

#include <map>
#include <set>
#include <string>

#include "domain/inventory.h"
#include "state/file_records.h"

namespace blobcheck::repair {

// Decides which recovery data a store still needs. That is more than what it lists today: a list
// that was cut short, or a cached file that has vanished, looks just like a deliberate removal.
class Retention {
 public:
  // It starts with all that the inventory has.
  explicit Retention(const Inventory& store);

  void keep(const Digest& digest);
  // Keeps what these say was protected, if its file or its revision is still there.
  void keep_for(const state::FileRecords& records);

  // By the name of a file of protection.
  [[nodiscard]] bool needs(const std::string& name) const;
  [[nodiscard]] bool needs(const StorePath& path, const state::FileRecord& record) const;
  // The files and revisions that lost something which was kept all the same.
  [[nodiscard]] const std::set<StorePath>& unlisted() const { return unlisted_; }

 private:
  void keep_copies_of(const StorePath& metadata);

  const Inventory& store_;
  std::set<std::string> names_;
  std::set<StorePath> blobs_;
  std::set<std::string> recorded_digests_;  // As file names spell them.
  bool has_unreferenced_blob_ = false;
  bool has_only_listed_files_ = false;
  std::set<StorePath> unlisted_;
};

// For each blob of a revision, a directory that lasts as long as that revision does.
std::multimap<StorePath, const Blob*> blobs_by_revision(const Inventory& store);

}  // namespace blobcheck::repair
