#pragma once

#include <cerrno>
#include <ctime>
#include <optional>
#include <string>

#include "base/units.h"
#include "platform/error.h"
#include "platform/file.h"

struct stat;

// How the files of this directory, and of the systems that build on it, make system calls.
namespace blobcheck::platform {

SystemError error_of(int code);
// macOS has two codes for it.
bool is_unsupported(int code);

// For the few places that must tell apart errors of one ErrorKind.
class ErrnoError : public Error {
 public:
  ErrnoError(Operation operation, const Path& path, int code)
      : Error(operation, path, error_of(code)), code_(code) {}

  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

// Repeats a system call that a signal interrupted.
template <typename Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result == -1 && errno == EINTR) {
    result = call();
  }
  return result;
}

// The same, and throws if it fails.
template <typename Call>
auto checked(Operation operation, const Path& path, const Call& call) {
  const auto result = uninterrupted(call);
  if (result == -1) {
    const int code = errno;
    throw ErrnoError(operation, path, code);
  }
  return result;
}

inline int descriptor_of(const File& file) {
  return static_cast<int>(file.handle());
}

inline File adopt(int descriptor, Path path) {
  return {static_cast<File::Handle>(descriptor), std::move(path)};
}

// Boost would take "//a" for the name of a server, as POSIX allows and no system of ours does.
inline bool starts_at_root(const Path& path) {
  return path.native().starts_with('/');
}

// The root is its own parent.
inline Path directory_above(const Path& real_path) {
  return real_path.has_relative_path() ? real_path.parent_path() : real_path;
}

// Wraps around for times that 64 bits of nanoseconds cannot hold, which still tells them apart.
inline std::int64_t nanoseconds_of(const timespec& time) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * kNanosPerSecond +
                                   static_cast<std::uint64_t>(time.tv_nsec));
}

// From a d_type of readdir(3). An unknown one is `special`.
FileType type_of_entry(unsigned char type);
FileInfo info_from(const struct stat& status);
// fstatat(2), with nothing for an absent file. Errors name it as an entry of `directory_path`.
std::optional<FileInfo> info_at(int directory, const Path& directory_path, const std::string& name,
                                int flags);

}  // namespace blobcheck::platform
