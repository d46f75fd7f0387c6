#pragma once

#include "platform/windows/calls.h"

namespace blobcheck::platform {

struct Volume {
  bool is_remote = true;
  // NTFS and ReFS keep a time of change, and a number that stays with a file when it moves.
  bool tracks_files = false;
  // A file can be replaced or deleted while others have it open.
  bool has_posix_renames = false;
};

// What it cannot find out keeps the default, which promises least.
Volume volume_of(const File& file);

}  // namespace blobcheck::platform
