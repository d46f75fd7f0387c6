#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/store_path.h"
#include "domain/digest.h"
#include "domain/message.h"

// What a quarantine holds, and what a command did with it.
namespace blobcheck {

// What quarantine knows of one file that it took in. This is a stored format.
struct QuarantineRecord {
  Digest digest;
  StorePath path;    // Where it was.
  StorePath parent;  // The folder whose .blobcheck/quarantine/ holds it now.
  std::string kind;  // The finding's kind and message, as the release that moved it put them.
  std::string message;
  std::vector<std::string> models;
};

struct QuarantineEntry {
  // What a call did with it.
  enum class Fate : std::uint8_t { listed, restored, older_copy_stays, purged, failed };

  Digest digest;
  StorePath path;
  std::uint64_t size = 0;
  std::int64_t moved_at = 0;  // Seconds since 1970.
  std::optional<QuarantineRecord> record;
  Message record_problem;  // Why it has none.
  Fate fate = Fate::listed;
  Message failure;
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
};

struct QuarantineReport {
  std::vector<QuarantineListing> stores;
  std::vector<Message> errors;  // Besides those of single entries.
};

}  // namespace blobcheck
