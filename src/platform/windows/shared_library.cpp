#include "platform/shared_library.h"

#include "platform/windows/calls.h"

namespace blobcheck::platform {

// From beside the program or from Windows' own directory, and never from the working directory.
std::optional<SharedLibrary> SharedLibrary::load(std::string_view name, int version) {
  const std::wstring file = widen(fmt::format("lib{}-{}.dll", name, version));
  HMODULE handle = LoadLibraryExW(file.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  return handle != nullptr ? std::optional(SharedLibrary(handle)) : std::nullopt;
}

void* SharedLibrary::function(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

}  // namespace blobcheck::platform
