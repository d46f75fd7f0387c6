#include "platform/windows/file_facts.h"

#include <array>
#include <bit>

#include "platform/windows/security.h"

namespace blobcheck::platform {
namespace {

constexpr std::uint64_t kTicksFrom1601To1970 = 116'444'736'000'000'000;
constexpr std::uint64_t kNanosPerTick = 100;

// Wraps around for times that 64 bits of nanoseconds cannot hold, which still tells them apart.
std::int64_t nanoseconds_of(LARGE_INTEGER ticks) {
  const auto since_1970 = static_cast<std::uint64_t>(ticks.QuadPart) - kTicksFrom1601To1970;
  return static_cast<std::int64_t>(since_1970 * kNanosPerTick);
}

FILE_BASIC_INFO basic_facts_of(const File& file) {
  FILE_BASIC_INFO facts{};
  check(Operation::examine, file.path(), query(file, FileBasicInfo, facts));
  return facts;
}

DWORD tag_given(const File& file, DWORD attributes) {
  FILE_ATTRIBUTE_TAG_INFO facts{};
  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0) {
    check(Operation::examine, file.path(), query(file, FileAttributeTagInfo, facts));
  }
  return facts.ReparseTag;
}

// Nothing for a file on a disk.
std::optional<FileType> type_of_device(const File& file) {
  switch (GetFileType(handle_of(file))) {
    case FILE_TYPE_PIPE:
      return FileType::pipe;
    case FILE_TYPE_CHAR:
      return FileType::special;
    default:
      return std::nullopt;
  }
}

}  // namespace

FileNumber number_of(const File& file) {
  if (FILE_ID_INFO id{}; query(file, FileIdInfo, id) == ERROR_SUCCESS) {
    // Only ReFS uses the upper half. An odd factor spreads it over all the bits.
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(id.FileId);
    return {id.VolumeSerialNumber, halves[0] ^ (halves[1] * 0x9e3779b97f4a7c15)};
  }
  BY_HANDLE_FILE_INFORMATION old{};  // FAT and older servers have only this.
  check(Operation::examine, file.path(),
        code_of_call(GetFileInformationByHandle(handle_of(file), &old)));
  return {old.dwVolumeSerialNumber, (std::uint64_t{old.nFileIndexHigh} << 32U) | old.nFileIndexLow};
}

DWORD attributes_of(const File& file) {
  return basic_facts_of(file).FileAttributes;
}

DWORD reparse_tag_of(const File& file) {
  return tag_given(file, attributes_of(file));
}

FileType type_of(DWORD attributes, DWORD tag) {
  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && is_link_tag(tag)) {
    return FileType::symlink;
  }
  return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? FileType::directory : FileType::regular;
}

FileType type_of(const File& file) {
  const DWORD attributes = attributes_of(file);
  return type_of(attributes, tag_given(file, attributes));
}

Code set_read_only(const File& file, bool is_read_only) {
  const DWORD others = attributes_of(file) & ~DWORD{FILE_ATTRIBUTE_READONLY};
  // A time or attributes of 0 would stay as they are.
  FILE_BASIC_INFO facts{.FileAttributes = others | FILE_ATTRIBUTE_NORMAL};
  facts.FileAttributes |= is_read_only ? FILE_ATTRIBUTE_READONLY : 0;
  return code_of_call(
      SetFileInformationByHandle(handle_of(file), FileBasicInfo, &facts, sizeof facts));
}

FileInfo File::info() const {
  if (const auto device = type_of_device(*this)) {
    return {.type = *device};
  }
  const FILE_BASIC_INFO basic = basic_facts_of(*this);
  FILE_STANDARD_INFO standard{};
  check(Operation::examine, path_, query(*this, FileStandardInfo, standard));
  const FileNumber number = number_of(*this);
  const bool has_change_time = basic.ChangeTime.QuadPart != 0;  // FAT has none.
  return {.type = type_of(basic.FileAttributes, tag_given(*this, basic.FileAttributes)),
          .identity = {number.file, static_cast<std::uint64_t>(standard.EndOfFile.QuadPart),
                       nanoseconds_of(basic.LastWriteTime),
                       nanoseconds_of(has_change_time ? basic.ChangeTime : basic.LastWriteTime)},
          .device = number.volume,
          .hard_links = standard.NumberOfLinks,
          .ownership = ownership_of(*this, (basic.FileAttributes & FILE_ATTRIBUTE_READONLY) != 0)};
}

std::optional<FileInfo> info_from(Opened opened) {
  // The last two are a file taken for a directory, and a loop of symlinks.
  if (means_absent(opened.code) || opened.code == ERROR_DIRECTORY ||
      opened.code == ERROR_CANT_RESOLVE_FILENAME) {
    return std::nullopt;
  }
  return std::move(opened).or_throw(Operation::examine).info();
}

}  // namespace blobcheck::platform
