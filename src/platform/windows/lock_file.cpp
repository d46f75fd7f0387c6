#include "platform/lock_file.h"

#include <utility>

#include "platform/windows/file_facts.h"

namespace blobcheck::platform {
namespace {

// Each further try means that another has just had the lock.
constexpr int kMostLockTries = 8;

bool is_name_of(const Folder& folder, const std::string& name, const File& file) {
  const auto named = folder.info(name);
  return named && named->is_same_file(file.info());
}

// Of all that the file could ever hold, which is also what other systems lock.
Code lock_whole_file(const File& file) {
  OVERLAPPED start{};
  return code_of_call(LockFileEx(handle_of(file),
                                 LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, MAXDWORD,
                                 MAXLONG, &start));
}

}  // namespace

std::optional<LockFile> LockFile::try_lock(const Folder& folder, const std::string& name) {
  Folder home(
      reopen(folder.file_, {FILE_GENERIC_READ, FILE_DIRECTORY_FILE}).or_throw(Operation::open));
  for (int tries = 0; tries < kMostLockTries; ++tries) {
    Opened opened =
        open_entry(folder.file_, name, {kReadAndWrite, FILE_NON_DIRECTORY_FILE, FILE_OPEN_IF});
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
    // The last holder removes the file before letting go, so this lock may be on a dead one.
    if (is_name_of(folder, name, file)) {
      return LockFile(std::move(home), name, std::move(file));
    }
  }
  return std::nullopt;
}

LockFile& LockFile::operator=(LockFile&& other) noexcept {
  std::swap(folder_, other.folder_);
  std::swap(name_, other.name_);
  std::swap(file_, other.file_);
  return *this;
}

// A file with content is someone else's.
LockFile::~LockFile() {
  try {
    if (is_open(file_) && file_.info().size() == 0 && is_name_of(folder_, name_, file_)) {
      folder_.remove(name_);
    }
  } catch (const std::exception&) {
    // One that stays behind keeps nobody out.
  }
}

}  // namespace blobcheck::platform
