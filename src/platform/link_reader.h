#pragma once

#include <optional>
#include <string>

#include "base/path.h"
#include "platform/folder.h"

namespace blobcheck::platform {

// Tells where the links of one folder point. Those that point into the same folder as the link
// before them cost one system call each.
class LinkReader {
 public:
  struct Destination {
    Path folder;  // Resolved.
    std::string name;
  };

  explicit LinkReader(Path folder);

  // As `link_destination`, but null if it is no link. It lasts until the next call.
  const Destination* destination_of(const std::string& name);

 private:
  Path path_;
  std::optional<Folder> folder_;         // Nothing if it cannot be opened.
  std::optional<std::string> last_way_;  // To the folder of `last_`, as its link spelled it.
  Destination last_;
};

}  // namespace blobcheck::platform
