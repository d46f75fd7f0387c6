#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ranges.h"
#include "base/store_path.h"
#include "domain/digest.h"

// What a quarantine holds, and what a command did with it.
namespace blobcheck {

// What a repair in place overwrote in a file. The quarantine holds the bytes of `saved`, joined.
struct Overwritten {
  std::uint64_t old_size = 0;
  std::uint64_t new_size = 0;
  Ranges saved;
  Ranges zeros;    // Or bad sectors.
  Digest written;  // Of the bytes that took their place, joined.
};

// What quarantine knows of one file that it took in. This is a stored format.
struct QuarantineRecord {
  Digest digest;
  StorePath path;    // Where it was.
  StorePath parent;  // The directory whose .blobcheck/quarantine/ holds it now.
  std::string kind;  // The finding's kind and message, as the release that moved it put them.
  std::string message;
  std::vector<std::string> models;
  std::optional<Overwritten> overwritten;
  // The application made it from a damaged blob, and makes it again by itself.
  bool is_by_product = false;

  [[nodiscard]] bool is_whole_blob() const { return !overwritten && !is_by_product; }
};

struct QuarantineEntry {
  // What a call did with it.
  enum class Fate : std::uint8_t {
    listed,
    restored,
    older_copy_stays,
    by_product_stays,
    purged,
    failed
  };

  Digest digest;
  StorePath path;
  std::uint64_t size = 0;
  std::int64_t moved_at = 0;  // Seconds since 1970.
  std::optional<QuarantineRecord> record;
  std::string record_problem;  // Why it has none.
  Fate fate = Fate::listed;
  std::string failure;
  std::string warning;  // About a file that was restored all the same.
};

// A copy that an interrupted repair left.
struct UnfinishedRepair {
  StorePath path;
  std::uint64_t size = 0;
  bool was_deleted = false;
};

struct QuarantineListing {
  Path store;
  std::vector<QuarantineEntry> entries;  // Oldest first.
  std::vector<UnfinishedRepair> unfinished_repairs;
  Path real_store;  // With symlinks resolved.
};

struct QuarantineReport {
  std::vector<QuarantineListing> stores;
  std::vector<std::string> errors;  // Besides those of single entries.
  std::string warning;              // About the history.
};

}  // namespace blobcheck
