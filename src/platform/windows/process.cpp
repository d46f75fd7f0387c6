#include "platform/process.h"

#include <array>
#include <random>

#include "platform/paths.h"
#include "platform/user.h"
#include "platform/windows/calls.h"

namespace blobcheck::platform {

std::optional<std::string> environment(const char* name) {
  const std::wstring wide_name = widen(name);
  const std::wstring value = text_from([&](wchar_t* room, DWORD size) {
    return GetEnvironmentVariableW(wide_name.c_str(), room, size);
  });
  return value.empty() ? std::nullopt : std::optional(narrow(value));
}

// Ollama and Python go by this too, and not by HOME.
std::optional<Path> home_directory() {
  return environment("USERPROFILE");
}

std::optional<Path> user_state_directory() {
  if (const auto directory = environment("LOCALAPPDATA");
      directory && Path(*directory).is_absolute()) {
    return *directory;
  }
  const auto home = home_directory();
  return home ? std::optional(*home / "AppData" / "Local") : std::nullopt;
}

Path system_state_directory() {
  return environment("ProgramData").value_or(R"(C:\ProgramData)");
}

Path temporary_directory() {
  return absolute_path(
      text_from([](wchar_t* room, DWORD size) { return GetTempPathW(size, room); }));
}

std::string host_name() {
  std::array<wchar_t, 256> name{};
  DWORD size = name.size();
  const bool is_known = GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size) != FALSE;
  return is_known ? narrow(name.data()) : "localhost";
}

std::optional<Path> own_path_if_not_on_path(const Path& /*started_as*/) {
  const std::wstring directories = widen(environment("PATH").value_or(""));
  const Path found = text_from([&](wchar_t* room, DWORD size) {
    return SearchPathW(directories.c_str(), L"blobcheck.exe", nullptr, size, room, nullptr);
  });
  std::optional<Path> own = path_of_this_program();
  if (own && !found.empty() && resolved_path(found) == resolved_path(*own)) {
    return std::nullopt;
  }
  return own;
}

// The default source is the CPU's, which some CPUs get wrong.
std::string random_name() {
  std::random_device source("rand_s");
  return fmt::format("{:08x}{:08x}", source(), source());
}

}  // namespace blobcheck::platform
