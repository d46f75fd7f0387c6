#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <optional>
#include "base/path.h"
#include "base/store_path.h"
#include "domain/digest.h"
#include "domain/provenance.h"

namespace blobcheck::state {

// What `seal` and `protect` saw of a store's files. A write moves a file's mtime and a failing disk
// does not, so this tells an edit from corruption. It lies in the store, and is a stored format.

constexpr const char* kFileRecordsName = "file-records";

struct FileRecord {
  enum class Role : std::uint8_t {
    plain_file,
    sealed_file,  // A plain file whose digest `seal` took from the file itself.
    metadata,     // A manifest, a ref or a list. The digest is the SHA-256 of its content.
    revision,     // The directory of a revision that has a file with this digest.
  };

  Role role = Role::plain_file;
  Digest digest;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t mtime_ns = 0;
  // Where a file with this digest is published. `size` is then the size that it has there, or 0
  // if that is not known to the byte.
  std::optional<Provenance> provenance;

  [[nodiscard]] bool is_plain() const {
    return role == Role::plain_file || role == Role::sealed_file;
  }
  bool operator==(const FileRecord&) const = default;
};

struct FileRecords {
  // These two recognise the store after it was renamed, or mounted elsewhere.
  std::string machine;
  std::uint64_t root_inode = 0;
  // A damaged file was found, so a file that has no record may have had one.
  bool has_lost_some = false;
  // A plain file keeps the records of its earlier digests, in case an older list is put back.
  std::multimap<StorePath, FileRecord> files;

  bool operator==(const FileRecords&) const = default;
};

std::string encode(const FileRecords& records);
// Throws FormatError.
FileRecords decode_file_records(std::string_view file);

// Empty if the file is absent. If it cannot be used, they are empty and have lost some.
FileRecords load_file_records(const Path& file);

}  // namespace blobcheck::state
