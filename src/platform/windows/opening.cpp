#include "platform/windows/opening.h"

#include <limits>

#include "base/store_path.h"
#include "platform/process.h"
#include "platform/windows/file_facts.h"
#include "platform/windows/spelling.h"

namespace blobcheck::platform {
namespace {

Opened not_opened(Path path, Code code) {
  return {File(File::Handle::none, std::move(path)), code};
}

bool is_for_bytes(const How& how) {
  return (how.access & (FILE_READ_DATA | FILE_WRITE_DATA | FILE_APPEND_DATA)) != 0 &&
         (how.options & FILE_DIRECTORY_FILE) == 0 && how.disposition == FILE_OPEN;
}

// A pipe or a device may have no attributes.
bool is_open_placeholder(const File& file) {
  FILE_BASIC_INFO facts{};
  return query(file, FileBasicInfo, facts) == ERROR_SUCCESS && is_placeholder(facts.FileAttributes);
}

Opened open_from(HANDLE start, std::wstring name, const How& how, Path shown) {
  const std::size_t bytes = name.size() * sizeof(wchar_t);
  if (bytes > std::numeric_limits<USHORT>::max()) {
    return not_opened(std::move(shown), ERROR_FILENAME_EXCED_RANGE);
  }
  UNICODE_STRING text{static_cast<USHORT>(bytes), static_cast<USHORT>(bytes), name.data()};
  // If the path leads to a pipe, its server must not get to act as this user.
  SECURITY_QUALITY_OF_SERVICE trust{sizeof trust, SecurityIdentification};
  OBJECT_ATTRIBUTES object{.Length = sizeof(OBJECT_ATTRIBUTES),
                           .RootDirectory = start,
                           .ObjectName = &text,
                           .Attributes = OBJ_CASE_INSENSITIVE,
                           .SecurityDescriptor = how.security,
                           .SecurityQualityOfService = &trust};
  IO_STATUS_BLOCK outcome{};
  HANDLE handle = nullptr;
  // Some providers would download a placeholder at the open, and not at the first read.
  const ULONG recall = is_for_bytes(how) ? FILE_OPEN_NO_RECALL : 0;
  const Code code = code_of_status(
      NtCreateFile(&handle, how.access | FILE_READ_ATTRIBUTES | SYNCHRONIZE, &object, &outcome,
                   nullptr, FILE_ATTRIBUTE_NORMAL, how.sharing, how.disposition,
                   how.options | recall | FILE_SYNCHRONOUS_IO_NONALERT, nullptr, 0));
  Opened opened{adopt(code == ERROR_SUCCESS ? handle : nullptr, std::move(shown)), code};
  if (opened && is_for_bytes(how) && is_open_placeholder(opened.file)) {
    return not_opened(opened.file.path(), ERROR_FILE_OFFLINE);
  }
  return opened;
}

Opened if_same_as(const File& file, Opened again) {
  if (again && number_of(again.file) != number_of(file)) {
    return not_opened(file.path(), ERROR_FILE_NOT_FOUND);
  }
  return again;
}

}  // namespace

// Windows has no such switch. Every open for a file's bytes refuses a placeholder instead.
void forbid_downloads_of_placeholders() {}

Opened open_path(const Path& path, const How& how) {
  if (path.empty()) {
    return not_opened(path, ERROR_PATH_NOT_FOUND);
  }
  std::wstring name = long_spelling(path);
  name[1] = L'?';  // The kernel spells the prefix `\??\`.
  return open_from(nullptr, std::move(name), how, path);
}

Opened open_below(const File& directory, const std::wstring& names, const How& how) {
  return open_from(handle_of(directory), names, how, directory.path() / names);
}

Opened open_entry(const File& directory, const std::string& name, const How& how) {
  if (!is_plain_name(name)) {
    return not_opened(directory.path() / name, ERROR_INVALID_NAME);
  }
  How unfollowed = how;
  unfollowed.options |= FILE_OPEN_REPARSE_POINT;
  Opened entry = open_below(directory, widen(name), unfollowed);
  if (!entry || (how.access & FILE_READ_DATA) == 0) {
    return entry;
  }
  // Opened so, a file that a filter keeps, as deduplication does, would read as zeros.
  if (const DWORD tag = reparse_tag_of(entry.file); tag != 0 && !is_link_tag(tag)) {
    return if_same_as(entry.file, open_below(directory, widen(name), how));
  }
  return entry;
}

Opened reopen(const File& file, const How& how) {
  Opened again = open_from(handle_of(file), {}, how, file.path());
  // Some file systems, and Wine, open nothing relative to a file.
  if (means_unsupported(again.code) || again.code == ERROR_BAD_DEV_TYPE ||
      again.code == ERROR_INVALID_NAME || again.code == ERROR_PATH_NOT_FOUND) {
    return if_same_as(file, open_path(file.path(), how));
  }
  return again;
}

}  // namespace blobcheck::platform
