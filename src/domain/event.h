#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/path.h"
#include "domain/finding.h"

namespace blobcheck {

// Something that a watch saw or did.
struct Event {
  enum class Kind : std::uint8_t {
    ready,
    verified,
    damaged,
    unverified,
    repaired,
    quarantined,
    made_safe,  // Its name is "protected".
    refused,
    notice,   // It is only its message, and not one of the events that scripts read.
    warning,  // Likewise.
  };

  Kind kind = Kind::notice;
  Path store;
  std::string path;  // As in a Finding.
  std::optional<Digest> digest;
  std::optional<Finding> finding;
  std::optional<std::int64_t> pid;
  std::string message;
  std::int64_t time = 0;        // Seconds since 1970.
  bool is_users_doing = false;  // Of `damaged`: a plain file was edited, moved or deleted.

  [[nodiscard]] bool is_only_message() const { return kind >= Kind::notice; }
};

}  // namespace blobcheck
