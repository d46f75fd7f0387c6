#pragma once

#include <optional>
#include <string>

#include "base/path.h"
#include "platform/directory.h"

namespace blobcheck::platform {

// Tells where the links of one directory point. Those that point into the same directory as the
// link before them cost one system call each.
class SymlinkReader {
 public:
  struct Destination {
    Path directory;  // Resolved.
    std::string name;
  };

  explicit SymlinkReader(Path directory);

  // As `link_destination`, but null if it is no link. It lasts until the next call.
  const Destination* destination_of(const std::string& name);

 private:
  Path path_;
  std::optional<Directory> directory_;   // Nothing if it cannot be opened.
  std::optional<std::string> last_way_;  // To the directory of `last_`, as its link spelled it.
  Destination last_;
};

}  // namespace blobcheck::platform
