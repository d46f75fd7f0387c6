#include "platform/shared_library.h"

#include <dlfcn.h>

#include "platform/posix/extensions.h"

namespace blobcheck::platform {

std::optional<SharedLibrary> SharedLibrary::load(std::string_view name, int version) {
  void* const handle = dlopen(library_file_name(name, version).c_str(), RTLD_NOW | RTLD_LOCAL);
  return handle != nullptr ? std::optional(SharedLibrary(handle)) : std::nullopt;
}

void* SharedLibrary::function(const char* name) const {
  return dlsym(handle_, name);
}

}  // namespace blobcheck::platform
