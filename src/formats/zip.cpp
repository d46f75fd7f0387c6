// An end record's signature can also occur in a comment, in weights, or in an archive stored inside
// this one. So a record counts only if there is a central directory where it points.
#include <algorithm>

#include "base/units.h"
#include "formats/cursor.h"
#include "formats/readers.h"

namespace blobcheck::formats {
namespace {

constexpr std::string_view kMemberSignature = "PK\3\4";
constexpr std::string_view kDirectorySignature = "PK\1\2";
constexpr std::string_view kEndSignature = "PK\5\6";
constexpr std::string_view kEnd64Signature = "PK\6\6";
constexpr std::string_view kLocatorSignature = "PK\6\7";

constexpr std::size_t kEndBytes = 22;
constexpr std::size_t kEnd64Bytes = 56;
constexpr std::size_t kLocatorBytes = 20;
constexpr std::size_t kShortTail = 4 * kKiB;
constexpr std::size_t kLongTail = 68 * kKiB;  // The longest comment, and some slack.
constexpr int kMaxCandidates = 64;

struct EndRecord {
  std::uint64_t offset = 0;       // Of the ZIP64 record, if there is one.
  std::uint64_t archive_end = 0;  // After the comment.
  std::uint64_t directory_offset = 0;
  std::uint64_t directory_bytes = 0;
  bool is_on_later_disk = false;
};

bool has_signature(const Bytes& file, std::uint64_t offset, std::string_view signature) {
  return bytes_at(file, offset, signature.size()) == signature;
}

void widen_to_zip64(const Bytes& file, EndRecord& record) {
  if (record.offset < kLocatorBytes + kEnd64Bytes) {
    return;
  }
  const std::uint64_t locator_offset = record.offset - kLocatorBytes;
  const std::string locator = bytes_at(file, locator_offset, kLocatorBytes);
  if (!locator.starts_with(kLocatorSignature)) {
    return;
  }
  // The locator's offset is wrong if something was put before the archive.
  for (const std::uint64_t offset : {locator_offset - kEnd64Bytes, little_endian<8>(locator, 8)}) {
    const std::string bytes = bytes_at(file, offset, kEnd64Bytes);
    if (bytes.size() == kEnd64Bytes && bytes.starts_with(kEnd64Signature)) {
      record.offset = offset;
      record.is_on_later_disk = little_endian<4>(bytes, 16) != 0;
      record.directory_bytes = little_endian<8>(bytes, 40);
      record.directory_offset = little_endian<8>(bytes, 48);
      return;
    }
  }
}

EndRecord read_end_record(const Bytes& file, std::string_view bytes, std::uint64_t offset) {
  EndRecord record{.offset = offset,
                   .archive_end = offset + kEndBytes + little_endian<2>(bytes, 20),
                   .directory_offset = little_endian<4>(bytes, 16),
                   .directory_bytes = little_endian<4>(bytes, 12),
                   .is_on_later_disk = little_endian<2>(bytes, 4) != 0};
  widen_to_zip64(file, record);
  return record;
}

bool points_at_directory(const Bytes& file, const EndRecord& record) {
  if (record.directory_bytes == 0) {
    return record.directory_offset == record.offset;
  }
  return record.directory_offset < record.offset &&
         has_signature(file, record.directory_offset, kDirectorySignature);
}

// Loaders search for the end record as we do, so neither fault need stop them.
Structure judge_archive_end(const Bytes& file, std::uint64_t end) {
  if (file.size < end) {
    return perhaps_loadable(cut_short(file.size, end));
  }
  // Some writers pad their output to whole blocks.
  return is_all_zeros(bytes_at(file, end, kLongTail)) ? intact(file.size)
                                                      : perhaps_loadable(oversized(file.size, end));
}

// For a record that ends the file and does not point at a directory.
Structure judge_stray_record(const Bytes& file, const EndRecord& record) {
  if (record.is_on_later_disk) {
    return unknown();
  }
  const std::uint64_t extent = capped_sum(record.directory_offset, record.directory_bytes);
  if (extent >= record.offset ||
      !has_signature(file, record.offset - record.directory_bytes, kDirectorySignature)) {
    return malformed(
        "the zip archive is corrupt: its list of contents is not where its end record says");
  }
  // The directory is there, but further on. Either a complete archive follows an earlier try, or
  // the writer let its offsets wrap at 4 GiB.
  const std::uint64_t shift = record.offset - extent;
  return has_signature(file, shift, kMemberSignature) && shift % (4 * kGiB) != 0
             ? perhaps_loadable(oversized(file.size, file.size - shift))
             : unknown();
}

std::optional<Structure> search_tail(const Bytes& file, std::size_t length, ByteRange& directory) {
  const std::uint64_t start = file.size - std::min<std::uint64_t>(file.size, length);
  const std::string tail = bytes_at(file, start, length);
  std::optional<EndRecord> stray;
  int candidates = 0;
  for (std::size_t end = tail.size(); end >= kEndBytes; --end) {
    const std::string_view bytes(&tail[end - kEndBytes], kEndBytes);
    if (!bytes.starts_with(kEndSignature)) {
      continue;
    }
    if (++candidates > kMaxCandidates) {
      return unknown();
    }
    const EndRecord record = read_end_record(file, bytes, start + end - kEndBytes);
    if (points_at_directory(file, record)) {
      directory = {record.directory_offset,
                   std::min(record.directory_bytes, record.offset - record.directory_offset)};
      return judge_archive_end(file, record.archive_end);
    }
    if (record.archive_end == file.size) {
      stray = record;
    }
  }
  return stray ? std::optional(judge_stray_record(file, *stray)) : std::nullopt;
}

}  // namespace

bool begins_as_zip(std::string_view head) {
  return head.starts_with(kMemberSignature) || head.starts_with(kEndSignature);
}

Structure examine_zip(const Bytes& file, TensorLayout* layout) {
  ByteRange directory;
  std::optional<Structure> found = search_tail(file, kShortTail, directory);
  if (!(found && found->shape == Structure::Shape::intact) && file.size > kShortTail) {
    found = search_tail(file, kLongTail, directory);
  }
  if (layout != nullptr && found && found->shape == Structure::Shape::intact) {
    read_zip_members(file, directory, *layout);
  }
  return found ? *found
               : truncated(
                     "the zip archive is truncated and has no end record: its download, copy or "
                     "save stopped early");
}

}  // namespace blobcheck::formats
