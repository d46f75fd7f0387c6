#include "platform/paths.h"

#include "platform/windows/file_facts.h"
#include "platform/windows/spelling.h"

namespace blobcheck::platform {

// Windows itself resolves ".." by the text, whatever symlinks lie before it.
Path absolute_path(const Path& path) {
  const wchar_t* const given = path.empty() ? L"." : path.c_str();
  const std::wstring full = text_from(
      [&](wchar_t* room, DWORD size) { return GetFullPathNameW(given, size, room, nullptr); });
  if (full.empty()) {
    return path;
  }
  Path whole = usual_spelling(full);
  // Without its slash, a drive means its working directory, and a volume its sectors.
  if (whole.native() != root_of(whole).native()) {
    whole.remove_trailing_separator();
  }
  return whole;
}

Path resolved_path(const Path& path) {
  Path whole = absolute_path(path);
  if (const Opened opened = open_path(whole, {})) {
    return true_path_of(opened.file).value_or(whole);
  }
  if (whole.size() <= root_of(whole).size()) {
    return whole;
  }
  return resolved_path(whole.parent_path()) / whole.filename();
}

// Windows lets a user pass through a closed directory, so only those next to the path count.
Path obstacle_on(const Path& path) {
  Path obstacle = path;
  while (obstacle.has_relative_path() && is_closed(obstacle.parent_path())) {
    obstacle = obstacle.parent_path();
  }
  return obstacle;
}

bool is_closed(const Path& directory) {
  return open_path(directory, {FILE_LIST_DIRECTORY, FILE_DIRECTORY_FILE}).code ==
         ERROR_ACCESS_DENIED;
}

std::uint64_t mount_of(const Path& directory) {
  return number_of(open_path(directory, {}).or_throw(Operation::examine)).volume;
}

}  // namespace blobcheck::platform
