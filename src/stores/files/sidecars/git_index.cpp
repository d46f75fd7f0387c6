#include "stores/files/sidecars/git_index.h"

#include <fmt/core.h>
#include <span>

#include "base/units.h"
#include "hash/hasher.h"
#include "stores/metadata.h"

namespace blobcheck::stores::files::sidecars {
namespace {

constexpr std::size_t kObjectIdBytes = 20;
// Version 4 writes a path as a change to the last, so a small file could spell out terabytes.
constexpr std::size_t kLongestIndexPath = 32 * kKiB;

struct IndexCursor {
  std::string_view rest;

  std::string_view take(std::size_t count) {
    if (count > rest.size()) {
      throw InvalidMetadata("it ends in the middle of an entry");
    }
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  std::uint32_t number(std::size_t width) {
    std::uint32_t value = 0;
    for (const char byte : take(width)) {
      value = value << 8U | static_cast<unsigned char>(byte);
    }
    return value;
  }

  // How much of the last path does not belong to this one.
  std::size_t dropped_length(std::size_t most) {
    std::size_t value = 0;
    for (;; ++value) {
      const std::uint32_t byte = number(1);
      value = value << 7U | (byte & 0x7fU);
      if (value > most) {
        throw InvalidMetadata("an entry drops more of a path than there is");
      }
      if ((byte & 0x80U) == 0) {
        return value;
      }
    }
  }
};

Digest object_id_in(Algorithm algorithm, std::string_view bytes) {
  return Digest::from_bytes(algorithm,
                            {reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()});
}

// With index.skipHash, the checksum is zeros.
std::string_view without_checksum(std::string_view bytes) {
  if (!bytes.starts_with("DIRC") || bytes.size() < kObjectIdBytes) {
    throw InvalidMetadata("it is not a Git index");
  }
  const std::string_view body = bytes.substr(0, bytes.size() - kObjectIdBytes);
  const std::string_view checksum = bytes.substr(body.size());
  if (checksum.find_first_not_of('\0') != std::string_view::npos &&
      hash::digest_of(Algorithm::sha1, body) != object_id_in(Algorithm::sha1, checksum)) {
    throw InvalidMetadata("it is corrupt, or its repository names objects by SHA-256");
  }
  return body;
}

}  // namespace

void parse_git_index(std::string_view bytes, const std::function<void(const IndexEntry&)>& visit) {
  constexpr std::uint32_t kRegularFile = 0b1000;
  constexpr std::uint32_t kHasMoreFlags = 0x4000;
  constexpr std::uint32_t kMergeStage = 0x3000;
  IndexCursor cursor{without_checksum(bytes)};
  cursor.take(4);
  const std::uint32_t version = cursor.number(4);
  if (version < 2 || version > 4) {
    throw InvalidMetadata(fmt::format("it has version {}, and blobcheck reads 2 to 4", version));
  }
  IndexEntry entry;
  for (std::uint32_t left = cursor.number(4); left > 0; --left) {
    const std::size_t before = cursor.rest.size();
    cursor.take(8);  // The ctime.
    entry.mtime_ns = std::int64_t{cursor.number(4)} * kNanosPerSecond;
    entry.mtime_ns += cursor.number(4);
    cursor.take(8);  // The device and the inode.
    const std::uint32_t mode = cursor.number(4);
    cursor.take(12);  // The owner, the group, and the low half of the size.
    entry.blob_id = object_id_in(Algorithm::git_sha1, cursor.take(kObjectIdBytes));
    const std::uint32_t flags = cursor.number(2);
    cursor.take((flags & kHasMoreFlags) != 0 ? 2 : 0);
    const std::size_t last = entry.path.size();
    entry.path.resize(version == 4 ? last - cursor.dropped_length(last) : 0);
    entry.path += cursor.take(cursor.rest.find('\0'));
    cursor.take(version == 4 ? 1 : 8 - (before - cursor.rest.size()) % 8);
    if (entry.path.size() > kLongestIndexPath) {
      throw InvalidMetadata("it has a path that is too long for any file system");
    }
    if (mode >> 12U == kRegularFile && (flags & kMergeStage) == 0) {
      visit(entry);
    }
  }
}

}  // namespace blobcheck::stores::files::sidecars
