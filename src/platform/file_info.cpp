#include "platform/file_info.h"

#include <boost/filesystem/operations.hpp>

#include "platform/error.h"

namespace blobcheck::platform {

std::optional<FileInfo> info_if_known(const Path& path) {
  try {
    return info_of(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_folder(const Path& path) {
  const auto info = info_if_known(path);
  return info && info->type == FileType::folder;
}

bool is_regular_file(const Path& path) {
  const auto info = info_if_known(path);
  return info && info->type == FileType::regular;
}

std::optional<Path> link_target(const Path& path) {
  boost::system::error_code error;
  Path target = boost::filesystem::read_symlink(path, error);
  return error ? std::nullopt : std::optional(std::move(target));
}

}  // namespace blobcheck::platform
