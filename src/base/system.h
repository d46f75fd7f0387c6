#pragma once

#include <cstdint>

namespace blobcheck {

enum class System : std::uint8_t { gnu_linux, macos, windows };

// For what differs above the platform seam: names, usual locations and advice.
#if defined(_WIN32)
constexpr System kThisSystem = System::windows;
#elif defined(__APPLE__)
constexpr System kThisSystem = System::macos;
#else
constexpr System kThisSystem = System::gnu_linux;
#endif

constexpr bool kIsLinux = kThisSystem == System::gnu_linux;
constexpr bool kIsWindows = kThisSystem == System::windows;

}  // namespace blobcheck
