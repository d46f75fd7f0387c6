#include "platform/lock_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <utility>

#include "platform/posix/calls.h"
#include "platform/posix/extensions.h"
#include "platform/posix/permission_bits.h"

namespace blobcheck::platform {
namespace {

// Nothing if the name is taken.
std::optional<File> create_lock(const Directory& directory, const std::string& name) {
  try {
    File file = directory.create(name);
    // Whoever else may change the directory must be able to take over from a run that was killed.
    if (const std::uint32_t mode = mode_of(directory.info()); (mode & (S_IWGRP | S_IWOTH)) != 0) {
      try_set_mode(file, (mode & 0666U) | S_IRUSR | S_IWUSR);
    }
    return file;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::exists) {
      throw;
    }
    return std::nullopt;
  }
}

// Nothing if it has gone meanwhile.
std::optional<File> open_lock(const File& directory, const std::string& name,
                              const FileInfo& found) {
  const Path path = directory.path() / name;
  if (found.type != FileType::regular) {
    throw ErrnoError(Operation::lock, path, EEXIST);
  }
  const int descriptor = uninterrupted([&] {
    return openat(descriptor_of(directory), name.c_str(),
                  O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  });
  if (descriptor >= 0) {
    return adopt(descriptor, path);
  }
  if (errno != ENOENT && errno != ESTALE) {
    throw ErrnoError(Operation::lock, path, errno);
  }
  return std::nullopt;
}

}  // namespace

std::optional<LockFile> LockFile::try_lock(const Directory& directory, const std::string& name) {
  // Opened anew, since a copy of the descriptor would prolong the caller's lock on the directory.
  const auto reopen = [&] {
    return openat(descriptor_of(directory.file_), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  };
  Directory home(adopt(checked(Operation::open, directory.path(), reopen), directory.path()));
  // Another NFS client may have removed the file, which makes its descriptor stale.
  const auto is_still_named = [&](const File& file) {
    try {
      return is_name_of(directory, name, file.info());
    } catch (const ErrnoError& error) {
      if (error.code() != ESTALE) {
        throw;
      }
      return false;
    }
  };
  for (int tries = 0; tries < kMostTries; ++tries) {
    const auto found = directory.info(name);
    auto file = found ? open_lock(directory.file_, name, *found) : create_lock(directory, name);
    if (!file) {
      continue;
    }
    if (uninterrupted([&] { return lock_whole_file(descriptor_of(*file)); }) == 0) {
      // The last holder removes the file before letting go, so this lock may be on a deleted file.
      if (is_still_named(*file)) {
        return LockFile(std::move(home), name, std::move(*file));
      }
    } else if (const int code = errno; code == EAGAIN || code == EACCES) {
      return std::nullopt;
    } else if (code != ESTALE) {
      if (!found) {
        remove_if_unused(directory, name, *file);
      }
      throw ErrnoError(Operation::lock, file->path(), code);
    }
  }
  return std::nullopt;
}

}  // namespace blobcheck::platform
