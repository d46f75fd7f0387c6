#include "platform/lock_file.h"

#include <utility>

namespace blobcheck::platform {

bool LockFile::is_name_of(const Directory& directory, const std::string& name,
                          const FileInfo& file) {
  const auto named = directory.info(name);
  return named && named->type == FileType::regular && named->is_same_file(file);
}

// A file with content is someone else's. One that stays behind keeps nobody out.
void LockFile::remove_if_unused(const Directory& directory, const std::string& name,
                                const File& file) noexcept {
  try {
    if (const FileInfo info = file.info(); info.size() == 0 && is_name_of(directory, name, info)) {
      directory.remove(name);
    }
  } catch (const std::exception&) {
    return;
  }
}

LockFile& LockFile::operator=(LockFile&& other) noexcept {
  std::swap(directory_, other.directory_);
  std::swap(name_, other.name_);
  std::swap(file_, other.file_);
  return *this;
}

LockFile::~LockFile() {
  if (file_.handle() != File::Handle::none) {
    remove_if_unused(directory_, name_, file_);
  }
}

}  // namespace blobcheck::platform
