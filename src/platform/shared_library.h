#pragma once

#include <optional>
#include <string_view>

namespace blobcheck::platform {

// A library of the system's, which stays loaded until the process ends.
class SharedLibrary {
 public:
  // By its bare name and the version of its binary interface. Nothing if it is not installed.
  static std::optional<SharedLibrary> load(std::string_view name, int version);

  // Null if it has none of that name.
  [[nodiscard]] void* function(const char* name) const;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace blobcheck::platform
