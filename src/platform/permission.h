#pragma once

#include <cstdint>

#include "platform/file_info.h"

// What another user may do, judged by mode bits and that user's groups. ACLs are not read.
namespace blobcheck::platform {

// To `change` a folder is to add, rename and delete any entry of it.
enum class Access : std::uint8_t { enter, read, write, change };

// The group counts only for a user who has no account to tell their groups.
bool may(Owner who, Access access, const FileInfo& file);

// Whether someone who cannot read this file may have given it its name in this folder.
bool may_be_planted(const FileInfo& file, const FileInfo& folder);

}  // namespace blobcheck::platform
