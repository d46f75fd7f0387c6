#pragma once

#include <optional>

#include "platform/windows/opening.h"

// The metadata of an open file.
namespace blobcheck::platform {

struct FileNumber {
  std::uint64_t volume = 0;
  std::uint64_t file = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang 14 sees one in the default.
  auto operator<=>(const FileNumber&) const = default;
};

FileNumber number_of(const File& file);

// 0 if it is no reparse point.
DWORD reparse_tag_of(const File& file);

// Symbolic links and junctions stand for another name. Other reparse points hold their own bytes.
inline bool is_link_tag(DWORD tag) {
  return IsReparseTagNameSurrogate(tag) != 0;
}

// Whether a file's bytes are in cloud or remote storage. A directory's placeholder has only names
// to fetch. FILE_ATTRIBUTE_RECALL_ON_OPEN is for listings: on a handle, that bit means another
// thing.
inline bool is_placeholder(DWORD attributes) {
  constexpr DWORD kRecallOnDataAccess = 0x400000;  // MinGW's headers lack it.
  return (attributes & (kRecallOnDataAccess | FILE_ATTRIBUTE_OFFLINE)) != 0 &&
         (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0;
}

FileType type_of(DWORD attributes, DWORD tag);
FileType type_of(const File& file);
DWORD attributes_of(const File& file);
Code set_read_only(const File& file, bool is_read_only);

// Nothing if the file is absent. Throws if it could not be opened for another reason.
std::optional<FileInfo> info_from(Opened opened);

}  // namespace blobcheck::platform
