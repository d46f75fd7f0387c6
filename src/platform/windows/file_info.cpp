#include "platform/file_info.h"

#include "platform/windows/file_facts.h"

namespace blobcheck::platform {

std::optional<FileInfo> info_of(const Path& path) {
  return info_from(open_to_look([&](const How& how) { return open_path(path, how); }));
}

std::optional<FileInfo> link_info_of(const Path& path) {
  return info_from(
      open_to_look([&](const How& how) { return open_path(path, how); }, FILE_OPEN_REPARSE_POINT));
}

// For a directory, the same permission is that of adding a file.
bool is_writable(const Path& path) {
  const Opened opened = open_path(path, {FILE_WRITE_DATA});
  return opened || means_in_use(opened.code);
}

}  // namespace blobcheck::platform
