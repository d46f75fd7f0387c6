#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/digest.h"
#include "base/ranges.h"

namespace blobcheck {

enum class Severity : std::uint8_t { damage, unverified, notice };

// In the order in which reports list them.
enum class FindingKind : std::uint8_t {
  missing,
  not_a_file,
  zero_filled,
  truncated,
  oversized,
  zero_ranges,
  digest_mismatch,
  manifest_invalid,
  manifest_size,
  unreadable,
  no_store,
  no_digest,
  unstable,
  not_reached,
  not_checked,
  orphan,
  partial,
  stray,
  manifest_quirk,
};

// A finding lists at most this many ranges, and counts the rest.
constexpr std::size_t kMaxListedRanges = 1000;

struct Finding {
  FindingKind kind = FindingKind::stray;
  std::string path;  // Relative to the store.
  std::string message;
  std::vector<std::string> models;
  std::vector<std::string> files;  // What users call the blob, where they know it by a name.
  std::string role;
  std::optional<Digest> digest;
  std::optional<Digest> actual_digest;
  std::optional<std::uint64_t> size;
  std::optional<std::int64_t> declared_size;  // Signed, because a manifest may say anything.
  Ranges ranges;
  std::uint64_t ranges_omitted = 0;
  std::string errno_name;
  std::string found_at;
  std::string quarantined_to;
  std::string action;  // What was done about it, or why nothing was.
  bool repaired = false;

  [[nodiscard]] Severity severity() const;
  // Whether it still stands and has this severity.
  [[nodiscard]] bool is_open(Severity wanted) const { return !repaired && severity() == wanted; }
};

std::string_view name_of(FindingKind kind);
std::string_view name_of(Severity severity);
std::optional<FindingKind> finding_kind_named(std::string_view name);

// By kind, then by path, so that equal stores give equal reports.
void sort_findings(std::vector<Finding>& findings);

}  // namespace blobcheck
