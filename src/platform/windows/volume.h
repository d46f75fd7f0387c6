#pragma once

#include "platform/windows/calls.h"

namespace blobcheck::platform {

struct Volume {
  bool is_remote = true;
  // NTFS and ReFS keep a time of change, and a number that stays with a file when it moves.
  bool tracks_files = false;
  // A file can be replaced or deleted while others have it open.
  bool has_posix_renames = false;
  bool is_fat = false;
  bool has_32_bit_sizes = false;
};

// What it cannot find out keeps the default, which promises least.
Volume volume_of(const File& file);

// `\\?\Volume{...}`, or nothing if it has no such name.
std::wstring name_of_volume_under(const File& file);

}  // namespace blobcheck::platform
