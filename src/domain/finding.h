#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ranges.h"
#include "base/store_path.h"
#include "domain/digest.h"
#include "domain/system_error.h"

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
  malformed,
  manifest_invalid,
  manifest_size,
  suspect,
  unreadable,
  no_store,
  no_digest,
  differs,
  unstable,
  not_reached,
  unloadable,
  outdated,
  edited,
  not_checked,
  orphan,
  partial,
  stray,
  manifest_quirk,
};

// A finding lists at most this many ranges, and counts the rest.
constexpr std::size_t kMaxListedRanges = 1000;
constexpr std::size_t kMaxListedTensors = 20;

// Why a repair failed, as far as the next step depends on it.
enum class RepairFailure : std::uint8_t {
  none,
  temporary,  // A stop, a lock, a file in use or changed: the same command may work next time.
  denied,
  no_room_for_copy,
  origin_unreachable,
  origin_needs_plain_http,
  origin_wants_login,
  origin_lacks_blob,
  origin_has_bad_copy,
  other,
};

// What was done about a finding, or why nothing was.
struct Action {
  enum class Kind : std::uint8_t {
    repaired,
    planned,  // A dry run found a way to repair it.
    not_repaired,
    not_moved,
    remark,
  };

  Kind kind = Kind::remark;
  std::string detail;
  RepairFailure failure = RepairFailure::none;
  bool is_patch = false;  // The file was repaired in place.
};

// What users call a blob, where they know it by a name.
struct FileName {
  std::string name;
  std::string revision;  // May be empty.

  // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm of clang-tidy 14.
  auto operator<=>(const FileName&) const = default;
};

struct Finding {
  FindingKind kind = FindingKind::stray;
  // Relative to the store, as reports spell it. Only a `not-checked` notice has a path outside.
  std::string path;
  std::string message;
  std::vector<std::string> models;
  std::vector<FileName> files;
  std::string role;
  std::optional<Digest> digest;
  std::optional<Digest> actual_digest;
  std::optional<std::uint64_t> size;
  std::optional<std::int64_t> declared_size;  // Signed, because a manifest may say anything.
  Ranges ranges;
  std::uint64_t ranges_omitted = 0;
  std::optional<SystemError> error;
  std::optional<StorePath> found_at;
  std::optional<StorePath> quarantined_to;
  std::vector<Action> actions;
  bool repaired = false;
  std::vector<std::string> tensors;  // The first of those that the damage touches.
  bool counts_as_damage = false;     // Whatever its kind, since the user asked for that.
  bool has_wrong_digest = false;     // Though `actual_digest` may not be known.
  bool modified = false;          // A plain file that was written to: an edit, and not corruption.
  bool was_moved = false;         // A plain file that is now at `found_at`.
  bool has_own_cure = false;      // Its message says what to do, which is not to download it again.
  bool lookup_failed = false;     // Its publisher was asked for its digest, and gave none.
  bool needs_plain_http = false;  // That is why.
  bool is_bad_line = false;       // Of a checksum list, whose other lines were read.

  [[nodiscard]] bool has_error(ErrorKind wanted) const { return error && error->kind == wanted; }
  // Only `repair --revert` undoes it.
  [[nodiscard]] bool is_users_change() const { return modified || was_moved; }
  [[nodiscard]] bool has_action(Action::Kind wanted) const;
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
