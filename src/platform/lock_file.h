#pragma once

#include <optional>
#include <string>

#include "platform/directory.h"
#include "platform/file.h"

namespace blobcheck::platform {

// An advisory lock that lasts as long as this object. Unlike a lock on a directory, it is seen by
// the other clients of a network file system. It also keeps out other threads of this process.
class LockFile {
 public:
  // Makes the file if it is absent. Nothing if another has the lock. Throws Error if the file
  // cannot be made or opened, is no regular file, or lies on a file system that has no locks.
  static std::optional<LockFile> try_lock(const Directory& directory, const std::string& name);

  LockFile(LockFile&& other) noexcept = default;
  LockFile& operator=(LockFile&& other) noexcept;
  // Removes the file, if it is empty and the name is still its own.
  ~LockFile();

 private:
  // Each further try means that another has just had the lock.
  static constexpr int kMostTries = 8;

  static bool is_name_of(const Directory& directory, const std::string& name, const FileInfo& file);
  static void remove_if_unused(const Directory& directory, const std::string& name,
                               const File& file) noexcept;

  LockFile(Directory directory, std::string name, File file)
      : directory_(std::move(directory)), name_(std::move(name)), file_(std::move(file)) {}

  Directory directory_;
  std::string name_;
  File file_;
};

}  // namespace blobcheck::platform
