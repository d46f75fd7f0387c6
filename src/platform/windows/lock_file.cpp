#include "platform/lock_file.h"

#include <utility>

#include "platform/windows/file_facts.h"

namespace blobcheck::platform {
namespace {

// Of all that the file could ever hold, which is also what other systems lock.
Code lock_whole_file(const File& file) {
  OVERLAPPED start{};
  return code_of_call(LockFileEx(handle_of(file),
                                 LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, MAXDWORD,
                                 MAXLONG, &start));
}

}  // namespace

std::optional<LockFile> LockFile::try_lock(const Directory& directory, const std::string& name) {
  Directory home(
      reopen(directory.file_, {FILE_GENERIC_READ, FILE_DIRECTORY_FILE}).or_throw(Operation::open));
  for (int tries = 0; tries < kMostTries; ++tries) {
    Opened opened =
        open_entry(directory.file_, name, {kReadAndWrite, FILE_NON_DIRECTORY_FILE, FILE_OPEN_IF});
    if (opened.code == ERROR_DELETE_PENDING || means_in_use(opened.code)) {
      return std::nullopt;  // Its holder is letting go.
    }
    File file = std::move(opened).or_throw(Operation::lock);
    if (type_of(file) != FileType::regular) {
      throw Error(Operation::lock, file.path(), usual_error(ErrorKind::exists));
    }
    const Code code = lock_whole_file(file);
    if (means_in_use(code)) {
      return std::nullopt;
    }
    check(Operation::lock, file.path(), code);
    // The last holder removes the file before letting go, so this lock may be on a deleted file.
    if (is_name_of(directory, name, file.info())) {
      return LockFile(std::move(home), name, std::move(file));
    }
  }
  return std::nullopt;
}

}  // namespace blobcheck::platform
