#include "platform/windows/renaming.h"

#include <cstring>
#include <vector>

#include "base/store_path.h"
#include "platform/holders.h"
#include "platform/windows/file_facts.h"
#include "platform/windows/spelling.h"
#include "platform/windows/volume.h"

namespace blobcheck::platform {
namespace {

// MinGW's headers lack these.
constexpr int kDispositionEx = 64;           // FileDispositionInformationEx
constexpr int kRenameEx = 65;                // FileRenameInformationEx
constexpr DWORD kRenameOverReadOnly = 0x40;  // FILE_RENAME_IGNORE_READONLY_ATTRIBUTE

// A virus scanner holds a new file for seconds.
constexpr ULONGLONG kMillisecondsOfPatience = 2200;
constexpr DWORD kMillisecondsBetweenTries = 30;

template <typename Attempt>
Code patiently(const Attempt& attempt) {
  Code code = attempt();
  const ULONGLONG end = GetTickCount64() + kMillisecondsOfPatience;
  while (means_in_use(code) && GetTickCount64() < end) {
    Sleep(kMillisecondsBetweenTries);
    code = attempt();
  }
  return code;
}

Code set_information(const File& file, int kind, void* facts, std::size_t size) {
  IO_STATUS_BLOCK outcome{};
  return code_of_status(NtSetInformationFile(handle_of(file), &outcome, facts,
                                             static_cast<ULONG>(size),
                                             static_cast<FILE_INFORMATION_CLASS>(kind)));
}

// Renames and links, old and new, all take this layout.
Code request_name(const File& file, int kind, DWORD flags, HANDLE start, const std::wstring& name) {
  const std::size_t name_bytes = name.size() * sizeof(wchar_t);
  const FILE_RENAME_INFORMATION header{.RootDirectory = start,
                                       .FileNameLength = static_cast<ULONG>(name_bytes)};
  std::vector<std::byte> request(sizeof header + name_bytes);
  std::memcpy(request.data(), &header, sizeof header);
  std::memcpy(request.data(), &flags, sizeof flags);
  std::memcpy(request.data() + offsetof(FILE_RENAME_INFORMATION, FileName), name.data(),
              name_bytes);
  return set_information(file, kind, request.data(), request.size());
}

Code give_name(const File& file, int kind, DWORD flags, const File& to, const std::string& name) {
  if (!is_plain_name(name)) {
    return ERROR_INVALID_NAME;
  }
  const Code code = request_name(file, kind, flags, handle_of(to), widen(name));
  if (code != ERROR_INVALID_PARAMETER || !volume_of(to).is_remote) {
    return code;
  }
  // A share may take only whole paths.
  std::wstring whole = long_spelling(final_path_of(to).value_or(to.path()) / name);
  whole[1] = L'?';
  return request_name(file, kind, flags, nullptr, whole);
}

bool is_read_only_entry(const File& directory, const std::string& name) {
  const Opened entry = open_entry(directory, name, {});
  return entry && (attributes_of(entry.file) & FILE_ATTRIBUTE_READONLY) != 0;
}

Code mark_entry_read_only(const File& directory, const std::string& name, bool is_read_only) {
  const Opened entry = open_entry(directory, name, {FILE_WRITE_ATTRIBUTES});
  return entry ? set_read_only(entry.file, is_read_only) : entry.code;
}

// The older calls do not drop a name that is read-only.
template <typename Drop>
Code despite_read_only(const File& directory, const std::string& name, const Drop& drop) {
  if (!is_read_only_entry(directory, name)) {
    return drop();
  }
  if (const Code code = mark_entry_read_only(directory, name, false); code != ERROR_SUCCESS) {
    return code;
  }
  const Code code = drop();
  if (code != ERROR_SUCCESS) {
    mark_entry_read_only(directory, name, true);
  }
  return code;
}

Code replace_with(const File& file, const File& to, const std::string& name) {
  constexpr DWORD kReplace = FILE_RENAME_FLAG_REPLACE_IF_EXISTS;
  const Code code = give_name(
      file, kRenameEx, kReplace | FILE_RENAME_FLAG_POSIX_SEMANTICS | kRenameOverReadOnly, to, name);
  if (!means_unsupported(code)) {
    return code;
  }
  return despite_read_only(
      to, name, [&] { return give_name(file, FileRenameInformation, kReplace, to, name); });
}

// A rename is also denied over a file that is open or mapped, and of a directory with an open file
// in it. So see whether any permission is lacking.
bool has_rights_to_rename(const File& file, const File& to, const std::string& name) {
  const bool is_directory = type_of(file) == FileType::directory;
  if (!reopen(to, {is_directory ? ACCESS_MASK{FILE_ADD_SUBDIRECTORY} : FILE_ADD_FILE})) {
    return false;
  }
  const Opened old = open_entry(to, name, {DELETE, FILE_NON_DIRECTORY_FILE});
  return old || means_in_use(old.code) || old.code == ERROR_DELETE_PENDING ||
         (is_directory && means_absent(old.code));
}

Code try_to_rename(const File& directory, const std::string& name, const File& to,
                   const std::string& new_name, IfTaken if_taken) {
  const Opened entry = open_entry(directory, name, {DELETE});
  if (!entry) {
    return entry.code;
  }
  const Code code = if_taken == IfTaken::replace
                        ? replace_with(entry.file, to, new_name)
                        : give_name(entry.file, FileRenameInformation, 0, to, new_name);
  return code == ERROR_ACCESS_DENIED && has_rights_to_rename(entry.file, to, new_name)
             ? ERROR_SHARING_VIOLATION
             : code;
}

Code try_to_delete(const File& directory, const std::string& name, bool is_directory) {
  const Opened entry = open_entry(directory, name, {DELETE});
  if (!entry) {
    return entry.code;
  }
  if ((type_of(entry.file) == FileType::directory) != is_directory) {
    return is_directory ? ERROR_DIRECTORY : ERROR_DIRECTORY_NOT_SUPPORTED;
  }
  DWORD flags = FILE_DISPOSITION_FLAG_DELETE | FILE_DISPOSITION_FLAG_POSIX_SEMANTICS |
                FILE_DISPOSITION_FLAG_IGNORE_READONLY_ATTRIBUTE;
  const Code code = set_information(entry.file, kDispositionEx, &flags, sizeof flags);
  if (!means_unsupported(code)) {
    return code;
  }
  // The name then stays until the file's last handle is closed.
  return despite_read_only(directory, name, [&] {
    BOOLEAN deletes = TRUE;
    return set_information(entry.file, FileDispositionInformation, &deletes, sizeof deletes);
  });
}

// `open` takes a How.
template <typename Open>
Code hold_on(const Open& open) {
  const Code code = patiently([&] { return open(How{DELETE, FILE_OPEN_REPARSE_POINT}).code; });
  return means_in_use(code) ? code : ERROR_SUCCESS;
}

}  // namespace

Code rename_entry(const File& directory, const std::string& name, const File& to,
                  const std::string& new_name, IfTaken if_taken) {
  return patiently([&] { return try_to_rename(directory, name, to, new_name, if_taken); });
}

// A hard link is a step towards replacing the file, and must not stay behind if that must fail.
Code link_entry(const File& directory, const std::string& name, const File& to,
                const std::string& new_name) {
  if (const Code code = hold_on_entry(directory, name); code != ERROR_SUCCESS) {
    return code;
  }
  const ULONG sharing = volume_of(directory).has_posix_renames ? kShareAll : 0;
  const Opened entry = open_entry(directory, name, {.access = DELETE, .sharing = sharing});
  if (!entry) {
    return means_in_use(entry.code) ? ERROR_NOT_SUPPORTED : entry.code;
  }
  return give_name(entry.file, FileLinkInformation, 0, to, new_name);
}

Code delete_entry(const File& directory, const std::string& name, bool is_directory) {
  const Code code = patiently([&] { return try_to_delete(directory, name, is_directory); });
  return means_absent(code) ? ERROR_SUCCESS : code;
}

Code hold_on_entry(const File& directory, const std::string& name) {
  return hold_on([&](const How& how) { return open_entry(directory, name, how); });
}

void require_not_held(const Path& path) {
  check(Operation::move, path, hold_on([&](const How& how) { return open_path(path, how); }));
}

}  // namespace blobcheck::platform
