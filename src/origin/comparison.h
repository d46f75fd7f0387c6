#pragma once

#include <span>

#include "origin/identity.h"
#include "origin/lookups.h"

namespace blobcheck::origin {

// For a file that has none of these versions' digests: `edited`, `damaged` or `differs`. They are
// newest first, and there is at least one. With `is_named`, the file stands where they belong, and
// does not merely resemble them. Throws net::SourceFailed, platform::Error, FileChanged or Stopped.
Identity compare_with(std::span<const hubs::PublishedFile> versions, bool is_named,
                      const LocalFile& file, const Path& path, Lookups& lookups,
                      const engine::Context& context);

Identity edited(const hubs::PublishedFile& version);

}  // namespace blobcheck::origin
