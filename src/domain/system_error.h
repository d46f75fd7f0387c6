#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace blobcheck {

enum class FileType : std::uint8_t { regular, directory, symlink, pipe, special };

// For a message: "a directory".
inline const char* with_article(FileType type) {
  constexpr std::array kWords{"a file", "a directory", "a symlink", "a pipe", "a device or socket"};
  return kWords.at(static_cast<std::size_t>(type));
}

// What a failed call on a file means, on any system.
enum class ErrorKind : std::uint8_t {
  absent,
  denied,         // This user lacks the permission.
  not_permitted,  // Refused for any user, as by macOS's privacy protection, so sudo does not help.
  placeholder,    // Its bytes are in cloud storage, and reading it would download them.
  device_fault,   // The disk failed, as at a bad sector.
  no_space,       // Or no quota.
  exists,
  in_use,  // Another program has the file open, mapped or locked, and Windows lets that forbid it.
  other,
};

struct SystemError {
  ErrorKind kind = ErrorKind::other;
  // The system's own name for it, and words, which are only shown: "EIO", "Input/output error".
  std::string name;
  std::string text;

  bool operator==(const SystemError&) const = default;
};

}  // namespace blobcheck
