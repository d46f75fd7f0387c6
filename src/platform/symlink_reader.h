#pragma once

#include <optional>
#include <string>

#include "base/path.h"
#include "platform/directory.h"

namespace blobcheck::platform {

// Finds where the symlinks of one directory point. Those that point into the same directory as the
// symlink before them cost one system call each.
class SymlinkReader {
 public:
  struct Destination {
    Path directory;  // Resolved.
    std::string name;
  };

  explicit SymlinkReader(Path directory);

  // As `link_destination`, but null if it is not a symlink. It lasts until the next call.
  const Destination* destination_of(const std::string& name);

 private:
  Path path_;
  std::optional<Directory> directory_;   // Nothing if it cannot be opened.
  std::optional<std::string> last_way_;  // To the directory of `last_`, as its symlink spelled it.
  Destination last_;
};

}  // namespace blobcheck::platform
