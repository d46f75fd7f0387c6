#include "platform/posix/directory_stream.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <memory>

#include "platform/posix/calls.h"

namespace blobcheck::platform {

std::vector<NumberedEntry> read_numbered_entries(const File& directory) {
  const int descriptor = descriptor_of(directory);
  checked(Operation::list, directory.path(), [&] { return lseek(descriptor, 0, SEEK_SET); });
  const int copy = checked(Operation::list, directory.path(),
                           [&] { return fcntl(descriptor, F_DUPFD_CLOEXEC, 0); });
  const auto close_stream = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close_stream)> stream(fdopendir(copy));
  if (!stream) {
    const int code = errno;
    close(copy);
    throw ErrnoError(Operation::list, directory.path(), code);
  }
  std::vector<NumberedEntry> entries;
  const auto next = [&] {
    errno = 0;
    return readdir(stream.get());
  };
  while (const dirent* const entry = next()) {
    const std::string_view name = static_cast<const char*>(entry->d_name);
    if (name != "." && name != "..") {
      entries.push_back({{std::string(name), type_of_entry(entry->d_type)}, entry->d_ino});
    }
  }
  if (errno != 0 && errno != ENOENT) {  // Or it was removed since it was opened.
    throw ErrnoError(Operation::list, directory.path(), errno);
  }
  return entries;
}

}  // namespace blobcheck::platform
