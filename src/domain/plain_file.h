#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "base/path.h"
#include "base/store_path.h"
#include "domain/provenance.h"
#include "domain/reading.h"

namespace blobcheck {

// The checksum list that `seal` writes.
constexpr std::string_view kSealedListName = "SHA256SUMS";

// A file that people edit, replace and move, unlike a content-addressed blob. This is the evidence
// that tells such a change from corruption.
struct PlainFile {
  using InodesAndTimes = std::set<std::pair<std::uint64_t, std::int64_t>>;

  enum class Source : std::uint8_t {
    list,
    sidecar,    // A downloader's record, which the user does not edit.
    typed,      // The user gave the digest for this run, so any other content is a mismatch.
    publisher,  // A look-up in this run has shown that any other content is damage.
  };

  Path list;  // The file that gives its digest. Empty if that was typed.
  Source source = Source::list;
  std::int64_t list_mtime_ns = 0;
  std::vector<FileIdentity> recorded;  // Each time that it was recorded with this digest.
  // Of all the files that were recorded with it. May be null.
  std::shared_ptr<const InodesAndTimes> neighbours;
  // The .blobcheck/ directories that have a record of it, and so may have its protection.
  std::vector<Path> recorded_in;
  std::optional<Provenance> provenance;  // As a record or a sidecar gives it.
  // A sidecar's AutoV3: the first digits of the SHA-256 of all that follows a safetensors header.
  std::string tensor_data_hash;
  bool may_have_lost_record = false;
  bool is_sealed = false;  // `seal` took the digest from the file itself.

  // Only for an absent file: the same file under another path, or else those that may be it.
  std::optional<StorePath> moved_to;
  std::vector<StorePath> maybe_moved_to;

  // Whether a file that no longer has its digest was written to, and is not corrupt.
  [[nodiscard]] bool is_modified(const FileIdentity& file, bool is_all_zero) const;
  // Whether only a lost record could have told. It then counts as modified, and is not renewed.
  [[nodiscard]] bool is_in_doubt(const FileIdentity& file) const;
  [[nodiscard]] bool is_recorded_at(std::int64_t mtime_ns) const;
};

}  // namespace blobcheck
