#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

namespace blobcheck::platform {

// A failed system call. Reads as "cannot read /a/b: Input/output error".
class Error : public std::runtime_error {
 public:
  Error(std::string_view action, std::string_view path, int code);
  Error(const std::string& message, int code) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

// "EACCES".
std::string errno_name(int code);
// "Permission denied".
std::string errno_text(int code);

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
auto checked(std::string_view action, std::string_view path, const Call& call) {
  const auto result = uninterrupted(call);
  if (result == -1) {
    throw Error(action, path, errno);
  }
  return result;
}

}  // namespace blobcheck::platform
