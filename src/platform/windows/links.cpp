#include "platform/windows/links.h"

#include <array>
#include <cstring>

#include "base/store_path.h"
#include "platform/paths.h"
#include "platform/symlink_reader.h"
#include "platform/windows/opening.h"
#include "platform/windows/spelling.h"

namespace blobcheck::platform {
namespace {

// How REPARSE_DATA_BUFFER begins. A symbolic link has four bytes of flags before its names.
struct ReparseHeader {
  DWORD tag;
  WORD data_length;
  WORD reserved;
  WORD target_offset;
  WORD target_length;
  WORD label_offset;
  WORD label_length;
};

}  // namespace

std::optional<Path> target_in(std::span<const std::byte> reparse_data) {
  ReparseHeader header{};
  if (reparse_data.size() < sizeof header) {
    return std::nullopt;
  }
  std::memcpy(&header, reparse_data.data(), sizeof header);
  const bool is_symbolic = header.tag == IO_REPARSE_TAG_SYMLINK;
  const std::size_t start = sizeof header + (is_symbolic ? 4 : 0) + header.target_offset;
  if ((!is_symbolic && header.tag != IO_REPARSE_TAG_MOUNT_POINT) ||
      start + header.target_length > reparse_data.size()) {
    return std::nullopt;
  }
  std::wstring target(header.target_length / sizeof(wchar_t), L'\0');
  std::memcpy(target.data(), reparse_data.data() + start, target.size() * sizeof(wchar_t));
  return usual_spelling(target);
}

std::optional<Path> target_of(const File& link) {
  alignas(DWORD) std::array<std::byte, MAXIMUM_REPARSE_DATA_BUFFER_SIZE> data;
  DWORD size = 0;
  if (DeviceIoControl(handle_of(link), FSCTL_GET_REPARSE_POINT, nullptr, 0, data.data(),
                      data.size(), &size, nullptr) == FALSE) {
    return std::nullopt;
  }
  return target_in(std::span(data).first(size));
}

Path place_of_target(const Path& target, const Path& real_directory) {
  if (target.has_root_name()) {
    return absolute_path(target);
  }
  return absolute_path((target.has_root_directory() ? root_of(real_directory) : real_directory) /
                       target);
}

std::optional<Path> link_target(const Path& path) {
  const Opened link = open_path(path, {.options = FILE_OPEN_REPARSE_POINT});
  return link ? target_of(link.file) : std::nullopt;
}

std::optional<Path> link_destination(const Path& path) {
  const auto target = link_target(path);
  if (!target) {
    return std::nullopt;
  }
  const Path whole = place_of_target(*target, resolved_path(absolute_path(path).parent_path()));
  return resolved_path(whole.parent_path()) / whole.filename();
}

SymlinkReader::SymlinkReader(Path directory) : path_(std::move(directory)) {}

const SymlinkReader::Destination* SymlinkReader::destination_of(const std::string& name) {
  const auto target = link_target(path_ / name);
  if (!target) {
    return nullptr;
  }
  const std::string way = target->parent_path().string();
  const bool ends_plainly = is_plain_name(target->filename().string());
  if (ends_plainly && way == last_way_) {
    last_.name = target->filename().string();
    return &last_;
  }
  const Path whole = place_of_target(*target, resolved_path(path_));
  last_ = {resolved_path(whole.parent_path()), whole.filename().string()};
  last_way_ = ends_plainly ? std::optional(way) : std::nullopt;
  return &last_;
}

}  // namespace blobcheck::platform
