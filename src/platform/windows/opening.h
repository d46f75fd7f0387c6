#pragma once

#include <string>

#include "platform/windows/calls.h"

namespace blobcheck::platform {

// NOLINTNEXTLINE(misc-redundant-expression): the two masks overlap.
constexpr ACCESS_MASK kReadAndWrite = FILE_GENERIC_READ | FILE_GENERIC_WRITE;
// Our handles forbid a store's owner nothing.
constexpr ULONG kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

// The terms of NtCreateFile. Every handle is synchronous, and may read the file's attributes.
struct How {
  ACCESS_MASK access = 0;
  ULONG options = 0;
  ULONG disposition = FILE_OPEN;
  ULONG sharing = kShareAll;
  PSECURITY_DESCRIPTOR security = nullptr;
};

struct Opened {
  File file;  // It has its path even if it is not open.
  Code code = ERROR_SUCCESS;

  explicit operator bool() const { return code == ERROR_SUCCESS; }
  File or_throw(Operation operation) && {
    check(operation, file.path(), code);
    return std::move(file);
  }
};

// Follows symlinks, unless the options say otherwise.
Opened open_path(const Path& path, const How& how);
// Follows symlinks too, and takes several names with `\` between them.
Opened open_below(const File& directory, const std::wstring& names, const How& how);
// One entry of the directory, and never what a symlink leads to. Refuses a name that is not plain.
Opened open_entry(const File& directory, const std::string& name, const How& how);
// The same file on other terms.
Opened reopen(const File& file, const How& how);

// Only to look at a file, which no other program's sharing can forbid. `open` takes a How.
template <typename Open>
Opened open_to_look(const Open& open, ULONG options = 0) {
  Opened opened = open(How{READ_CONTROL, options});
  return opened.code == ERROR_ACCESS_DENIED ? open(How{0, options}) : std::move(opened);
}

}  // namespace blobcheck::platform
