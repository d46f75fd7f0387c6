#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include <string>
#include "base/store_path.h"
#include "domain/digest.h"

// What `seal` did with a directory.
namespace blobcheck {

struct SealEntry {
  enum class Fate : std::uint8_t {
    sealed,
    renewed,
    dropped,
    passed_over,  // It was not asked for, though the user may think so.
    refused,
  };

  StorePath path;
  Fate fate = Fate::sealed;
  std::string why;
  std::optional<Digest> digest;          // For the list.
  std::optional<Digest> earlier_digest;  // Which the list no longer has.
  std::uint64_t size = 0;
  std::uint64_t suspect_zeros = 0;  // At its end.
};

struct SealReport {
  Path list;
  std::vector<SealEntry> entries;        // By path.
  std::uint64_t files_with_digests = 0;  // Those that had one, and keep it.
  bool has_checked_them = false;
  std::uint64_t from_publishers = 0;  // Files whose digest a publisher gave or confirmed.
  std::string note;
  std::vector<std::string> warnings;
  std::string error;  // Why nothing was written.

  [[nodiscard]] bool is_complete() const {
    return error.empty() &&
           std::ranges::count(entries, SealEntry::Fate::refused, &SealEntry::fate) == 0;
  }
};

}  // namespace blobcheck
