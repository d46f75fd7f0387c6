#include "platform/file_info.h"

#include "platform/error.h"

namespace blobcheck::platform {

std::optional<FileInfo> info_if_known(const Path& path) {
  try {
    return info_of(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_absent(const Path& path) {
  try {
    return !link_info_of(path);
  } catch (const Error&) {
    return false;
  }
}

bool is_directory(const Path& path) {
  const auto info = info_if_known(path);
  return info && info->type == FileType::directory;
}

bool is_regular_file(const Path& path) {
  const auto info = info_if_known(path);
  return info && info->type == FileType::regular;
}

}  // namespace blobcheck::platform
