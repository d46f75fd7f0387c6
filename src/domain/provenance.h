#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace blobcheck {

// Which published file a plain file is. It has identifiers only: the hub's own settings give the
// host.
struct Provenance {
  std::string hub;       // As hubs/hub.h names it.
  std::string project;   // A repo, such as "org/name" or "datasets/org/name", or a version's id.
  std::string revision;  // Empty for the newest.
  std::string file;      // Its path in the repo, or its id. Empty if that is not known.

  // One line that `parse` reads back, as file records store it.
  [[nodiscard]] std::string text() const;
  static std::optional<Provenance> parse(std::string_view text);

  bool operator==(const Provenance&) const = default;
};

}  // namespace blobcheck
